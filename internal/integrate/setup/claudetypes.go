package setup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/remit/remit/internal/integrate/setup/configfile"
)

// claudeTypes lists the settings for which a value of another type makes Claude Code
// ignore the whole file. A * stands for each entry. They were found by trying version 2.1.358.
var claudeTypes = []struct{ want, paths string }{
	{"text", `$schema apiKeyHelper customHeadersHelper proxyAuthHelper awsCredentialExport awsAuthRefresh gcpAuthRefresh processWrapper
		attributionProject model prUrlTemplate otelHeadersHelper outputStyle language advisorModel agent minimumVersion requiredMinimumVersion
		requiredMaximumVersion downloadsMirrorUrl plansDirectory timeZone timeFormat autoMemoryDirectory claudeMd pluginTrustMessage
		workflowSizeGuideline defaultShell autoUpdatesChannel tui daemonColdStart defaultView fileSuggestion.type fileSuggestion.command
		statusLine.type statusLine.command permissions.defaultMode permissions.disableBypassPermissionsMode permissions.disableAutoMode
		worktree.baseRef spinnerVerbs.mode voice.mode remote.defaultEnvironmentId
		fallbackModel.* availableModels.* companyAnnouncements.* hooks.PreToolUse.*.matcher`},
	{"a number", `cleanupPeriodDays desktopSessionCleanupPeriodDays skillListingMaxDescChars skillListingBudgetFraction feedbackSurveyRate
		statusLine.padding hooks.PreToolUse.*.hooks.*.timeout`},
	{"an object", `env permissions sandbox statusLine fileSuggestion worktree spinnerVerbs remote voice autoMode modelOverrides skillOverrides
		enabledPlugins pluginConfigs sandbox.network sandbox.filesystem sandbox.credentials sandbox.ripgrep sandbox.ignoreViolations`},
	{"a list", `permissions.allow permissions.deny permissions.ask permissions.additionalDirectories fallbackModel availableModels
		allowedHttpHookUrls httpHookAllowedEnvVars pluginSuggestionMarketplaces companyAnnouncements claudeMdExcludes allowedChannelPlugins
		sshConfigs worktree.symlinkDirectories worktree.sparsePaths sandbox.excludedCommands spinnerVerbs.verbs
		autoMode.allow autoMode.soft_deny autoMode.hard_deny autoMode.environment hooks.PreToolUse.*.hooks`},
	{"a list, or null", `strictKnownMarketplaces blockedMarketplaces`},
	{"text, or a list", `enabledMcpjsonServers disabledMcpjsonServers forceLoginOrgUUID`},
	{"true or false, or a list", `enabledPlugins.*`},
	{"true or false, or an object", `attribution`},
	{"true or false", `respectGitignore includeCoAuthoredBy includeGitInstructions disableAllHooks disableReplyCheck workflowKeywordTriggerEnabled
		bashEditDiffEnabled respondToBashCommands allowAllClaudeAiMcps forceRemoteSettingsRefresh spinnerTipsEnabled syntaxHighlightingDisabled
		terminalTitleFromRename alwaysThinkingEnabled fastMode promptSuggestionEnabled emojiCompletionEnabled showClearContextOnPlanAccept
		prefersReducedMotion autoMemoryEnabled autoDreamEnabled showThinkingSummaries verbose autoCompactEnabled precomputeCompactionEnabled
		idleCompaction switchModelsOnFlag autoScrollEnabled wheelScrollAccelerationEnabled showTurnDuration showMessageTimestamps
		terminalProgressBarEnabled todoFeatureEnabled inputNeededNotifEnabled agentPushNotifEnabled voiceEnabled voice.enabled voice.autoSubmit
		permissions.blockReadsOutsideWorkingDirectories permissions.blockWritesOutsideWorkingDirectories permissions.denyInsteadOfPrompting
		permissions.webFetchAllowRulesSkipAsk statusLine.hideVimModeIndicator autoMode.classifyAllShell sandbox.enabled sandbox.failIfUnavailable
		sandbox.autoAllowBashIfSandboxed sandbox.allowUnsandboxedCommands sandbox.enableWeakerNestedSandbox sandbox.enableWeakerNetworkIsolation`},
	{"true or false, or null", `syncClaudeAiSkills syncClaudeAiPlugins enforceAvailableModels enableAllProjectMcpServers disableClaudeAiConnectors
		disableBundledSkills disableAgentView disableRemoteControl disableWorkflows disableArtifact enableArtifact enableWorkflows
		disableSkillShellExecution allowManagedHooksOnly allowManagedPermissionRulesOnly allowManagedMcpServersOnly skipWebFetchPreflight
		fastModePerSessionOptIn channelsEnabled skipDangerousModePermissionPrompt autoContinueAtUsageLimit fileCheckpointingEnabled
		remoteControlAtStartup autoUploadSessions skipAutoPermissionPrompt useAutoModeDuringPlan`},
}

// checkClaudeTypes needs no Claude Code, which may not be installed yet.
func checkClaudeTypes(settings json.RawMessage) error {
	for _, row := range claudeTypes {
		for path := range strings.FieldsSeq(row.paths) {
			for _, found := range find(configfile.Member{Value: settings}, strings.Split(path, ".")) {
				if got := typeOf(found.Value); !strings.Contains(row.want, got) {
					return fmt.Errorf("%s is %.40s and must be %s, or else Claude Code ignores the whole file", found.Key[1:], found.Value, row.want)
				}
			}
		}
	}
	return nil
}

// find returns the values at path, each under its whole name.
func find(at configfile.Member, path []string) (found []configfile.Member) {
	if len(path) == 0 {
		return []configfile.Member{at}
	}
	children := configfile.Members(at.Value)
	for i, item := range configfile.Items(at.Value) {
		children = append(children, configfile.Member{Key: fmt.Sprint(i), Value: item})
	}
	for _, child := range children {
		if path[0] == "*" || path[0] == child.Key {
			child.Key = at.Key + "." + child.Key
			found = append(found, find(child, path[1:])...)
		}
	}
	return found
}

func typeOf(value json.RawMessage) string {
	switch bytes.TrimSpace(value)[0] {
	case '"':
		return "text"
	case '{':
		return "an object"
	case '[':
		return "a list"
	case 't', 'f':
		return "true or false"
	case 'n':
		return "null"
	}
	return "a number"
}
