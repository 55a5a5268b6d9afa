package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/agent/routing"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/base/state"
)

func skillCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "skill",
		Short: "Print the skill that tells an agent to send code work to projects",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unknown command %q: see %s --help", args[0], cmd.CommandPath())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), routing.Skill())
			return err
		},
	}
	cmd.AddCommand(installSkillCommand())
	return cmd
}

func installSkillCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Write the skill where Claude Code finds it, in place of any earlier copy",
		Args:  usage(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if !cmd.Flags().Changed("dir") {
				dir, err = skillsDir()
			} else if dir == "" {
				err = errors.New("--dir is empty: name a folder of skills, or leave it out")
			}
			if err != nil {
				return err
			}
			file := filepath.Join(dir, routing.SkillName, "SKILL.md")
			err = os.MkdirAll(filepath.Dir(file), 0o755)
			if err == nil {
				err = state.WriteFile(file, []byte(routing.Skill()))
			}
			if err != nil {
				return fmt.Errorf("cannot install the skill: %w: give --dir a writable folder", err)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "installed", safetext.Line(file))
			return err
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "", "the `folder` of skills (default $CLAUDE_CONFIG_DIR/skills, or ~/.claude/skills)")
	return cmd
}

func skillsDir() (string, error) {
	if config := os.Getenv("CLAUDE_CONFIG_DIR"); config != "" {
		return filepath.Join(config, "skills"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("cannot find Claude Code's folder: %w: set it, or give --dir", err)
	}
	return filepath.Join(home, ".claude", "skills"), nil
}
