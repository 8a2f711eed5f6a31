package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"agentd/internal/stamp"
	"agentd/internal/text"
)

// Package managers keep logins in the same file as their options. To hide such a
// file would change a build: its registry, its way of resolving. So where the names
// of the logins are known, commands get the file without them. Where they are not,
// the file is hidden. Either way the user is told.

// A settingsFile holds a tool's options, and perhaps logins.
type settingsFile struct {
	usedBy   []string // the project files of those that it matters to
	redacted bool     // withoutLogins knows its format
	variable string   // that names another file in its place
}

// maxSettings is the largest file that is searched for logins.
const maxSettings = 1 << 20

// settingsFiles returns the user's, by their real paths.
func settingsFiles(env map[string]string) map[string]settingsFile {
	home := env["HOME"]
	config := cmp.Or(env["XDG_CONFIG_HOME"], home+"/.config")
	files := map[string]settingsFile{}
	add := func(f settingsFile, names ...string) {
		for _, name := range names {
			if filepath.IsAbs(home) && filepath.IsAbs(name) {
				files[resolve(name)] = f
			}
		}
	}
	add(settingsFile{nodeFiles, true, "npm_config_userconfig"}, cmp.Or(env["npm_config_userconfig"], env["NPM_CONFIG_USERCONFIG"], home+"/.npmrc"))
	add(settingsFile{nodeFiles, true, ""}, home+"/.yarnrc", home+"/.yarnrc.yml", config+"/pnpm/rc")
	add(settingsFile{pythonFiles, true, ""}, home+"/.pip/pip.conf", config+"/pip/pip.conf")
	add(settingsFile{usedBy: nodeFiles}, home+"/.bunfig.toml")
	add(settingsFile{usedBy: javaFiles}, home+"/.m2/settings.xml", cmp.Or(env["GRADLE_USER_HOME"], home+"/.gradle")+"/gradle.properties")
	add(settingsFile{usedBy: rubyFiles}, home+"/.bundle/config")
	return files
}

var (
	loginInAddress = text.Pattern(`://[^/\s]+@`)
	loginWord      = text.Pattern(`(?i)auth|token|password|secret|key`)
	// loginSetting takes name=value, name: value and name value. npm's names may hold
	// a colon, as in //host/:_authToken.
	loginSetting = text.Pattern(`(?i)^(\s*[^=\s]*(?:_auth|authIdent|token|password|secret|username|key|otp)"?(?:\s*=\s*|:?\s+))\S.*`)
)

// withoutLogins takes the logins out of the settings of npm, Yarn or pip, and
// leaves every other byte.
func withoutLogins(settings string) string {
	var b strings.Builder
	for line := range strings.Lines(settings) {
		line = loginInAddress().ReplaceAllString(line, "://")
		comment := strings.IndexAny(strings.TrimSpace(line), "#;") == 0
		// The name stays, or a YAML mapping could be left empty.
		line = loginSetting().ReplaceAllString(line, `$1""`)
		if comment && loginWord().MatchString(line) || secretValue().MatchString(line) {
			line = "#\n"
		}
		b.WriteString(line)
	}
	return b.String()
}

// standIn returns what commands may read of a settings file: all, if it holds no
// login, or else the text. That is empty if they may read nothing.
func standIn(name string) (text string, all bool) {
	if s, err := stamp.Lstat(name); err != nil || !s.IsRegular() || s.Size > maxSettings {
		return "", false
	}
	data, err := os.ReadFile(name)
	if err != nil || strings.Contains(string(data), "\x00") { // UTF-16 would get past the patterns
		return "", false
	}
	text = withoutLogins(string(data))
	return text, text == string(data)
}

// tellOfSettings says what commands lack of a settings file.
func (p *Policy) tellOfSettings(name string, hasOptions bool) {
	format := "the sandbox hides %[1]s, which may hold logins, so its options do not hold for commands; to let them read it, add %[1]q to readable under [sandbox]"
	if hasOptions {
		format = "commands get %[1]s without its logins; to give them those too, add %[1]q to readable under [sandbox]"
	}
	p.options.Warn(fmt.Sprintf(format, p.spell(name)))
}
