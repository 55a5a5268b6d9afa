package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/policy/importer"
)

func policyImportCommand() *cobra.Command {
	var from, outputPath string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "import [--from claude|opencode|codex|gemini] [--output F] FILE...",
		Short: "Turn another agent's permission rules into a policy",
		Long: `Turn another agent's permission rules into a policy.

Give the files in the order in which that agent loads them. Where a rule has no
exact form, an allow is left out and a deny or ask is widened. Each such change
is listed on stderr, and in the policy's comments.`,
		Example:               "  remit policy import --output remit.yaml .claude/settings.json\n  remit policy import codex ~/.codex/rules/*.rules",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && from == "" && importer.Format(args[0]).Valid() {
				from, args = args[0], args[1:]
			}
			if len(args) == 0 {
				return fmt.Errorf("no file given: use %s", cmd.UseLine())
			}
			result, err := importFiles(importer.Format(from), args)
			if err == nil && outputPath != "" {
				err = saveImported(outputPath, []byte(result.Policy))
			}
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), result)
			}
			for _, note := range result.Notes {
				linef(cmd.ErrOrStderr(), "remit: %s", note)
			}
			if outputPath == "" {
				_, err = fmt.Fprint(cmd.OutOrStdout(), result.Policy)
			}
			return err
		},
	}
	cmd.Flags().Var(once{&from}, "from", "the `format` of the files (default: detected)")
	cmd.Flags().Var(once{&outputPath}, "output", "write the policy to a new `file`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the policy and the notes as JSON")
	return cmd
}

func importFiles(format importer.Format, names []string) (*importer.Result, error) {
	var files []importer.File
	for _, name := range names {
		f, err := importer.Read(name)
		if err != nil {
			return nil, fmt.Errorf("%w: name a file of rules", err)
		}
		files = append(files, f)
	}
	workspace, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return importer.Import(format, files, policy.Options{Workspace: workspace, Home: homeDir()})
}

func saveImported(path string, text []byte) error {
	err := createFile(path, text, 0o666)
	switch {
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%s exists already: give --output a new name", path)
	case err != nil:
		return fmt.Errorf("%w: give --output a file in a writable folder", err)
	}
	return nil
}
