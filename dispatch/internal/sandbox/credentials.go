package sandbox

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"agentd/internal/fspath"
)

// Where programs keep logins and keys. A folder is listed whole unless builds
// need the rest of it.
const (
	inHome = `
		.ssh .gnupg .password-store .pki .netrc .authinfo .git-credentials .git-credential-cache .Xauthority .ICEauthority
		.aws .azure .kube .oci .boto .s3cfg .gsutil .aliyun .databrickscfg .snowflake .fly .railway .wrangler .netlify
		.vault-token .terraformrc .terraform.d/credentials.tfrc.json .pulumi/credentials.json .ansible/galaxy_token
		.docker .dockercfg .npmrc .yarnrc .yarnrc.yml .bunfig.toml .pypirc .pip/pip.conf .gem/credentials .bundle/config .hex/hex.config
		.cargo/credentials .cargo/credentials.toml .m2/settings.xml .m2/settings-security.xml .gradle/gradle.properties
		.ivy2/.credentials .sbt/.credentials .composer/auth.json .nuget/NuGet/NuGet.Config .pub-cache/credentials.json
		.pgpass .my.cnf .mylogin.cnf .subversion/auth .kaggle .huggingface/token .sentryclirc .env .envrc
		.claude.json .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .ollama/id_ed25519
		.bash_history .zsh_history .python_history .psql_history .mysql_history .node_repl_history
		.mozilla .thunderbird Library/Keychains Library/Cookies Library/Safari`
	inConfig = `
		gh hub glab-cli gcloud doctl hcloud heroku netlify op rclone sops age stripe configstore github-copilot
		git/credentials containers/auth.json helm/registry composer/auth.json pip/pip.conf pypoetry/auth.toml pnpm/rc NuGet
		google-chrome chromium BraveSoftware microsoft-edge Google/Chrome Firefox`
	inData  = `keyrings kwalletd python_keyring com.vercel.cli uv/credentials opencode/auth.json fish/fish_history`
	inCache = `huggingface/token huggingface/stored_tokens git/credential`
	// Root could read these, and a container's secrets anyone.
	inSystem = `
		/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssl/private /etc/krb5.keytab /etc/kubernetes /etc/rancher
		/etc/ssh/ssh_host_rsa_key /etc/ssh/ssh_host_ecdsa_key /etc/ssh/ssh_host_ed25519_key
		/run/secrets /run/credentials /Library/Keychains`
)

// byVariable moves one of those places: to the variable's value, or below it.
func byVariable() map[string][]string {
	return map[string][]string{
		"AWS_SHARED_CREDENTIALS_FILE": {""}, "AWS_CONFIG_FILE": {""}, "AWS_WEB_IDENTITY_TOKEN_FILE": {""},
		"AZURE_CONFIG_DIR": {""}, "CLOUDSDK_CONFIG": {""}, "GOOGLE_APPLICATION_CREDENTIALS": {""},
		"KUBECONFIG": {""}, "DOCKER_CONFIG": {""}, "REGISTRY_AUTH_FILE": {""}, "GH_CONFIG_DIR": {""},
		"GNUPGHOME": {""}, "PASSWORD_STORE_DIR": {""}, "NETRC": {""}, "PGPASSFILE": {""}, "XAUTHORITY": {""},
		"NPM_CONFIG_USERCONFIG": {""}, "npm_config_userconfig": {""},
		"CARGO_HOME": {"credentials", "credentials.toml"}, "GRADLE_USER_HOME": {"gradle.properties"},
		"HF_HOME": {"token", "stored_tokens"}, "CODEX_HOME": {"auth.json"}, "CLAUDE_CONFIG_DIR": {".credentials.json"},
		"XDG_RUNTIME_DIR": {"containers/auth.json", "keyring", "gnupg"},
	}
}

// credentials returns the places that may hold the user's logins.
func credentials(env map[string]string) []string {
	names := slices.DeleteFunc(strings.Fields(inSystem), outOfReach)
	add := func(dir string, entries []string) {
		if !filepath.IsAbs(dir) {
			return
		}
		for _, entry := range entries {
			names = append(names, filepath.Join(dir, entry))
		}
	}
	for _, home := range homes(env) {
		add(home, strings.Fields(inHome))
		add(home+"/.config", strings.Fields(inConfig))
		add(home+"/Library/Application Support", strings.Fields(inConfig))
		add(home+"/.local/share", strings.Fields(inData))
		add(home+"/.cache", strings.Fields(inCache))
		// Keys are often links into a repository of dotfiles.
		keys, _ := os.ReadDir(home + "/.ssh")
		for _, key := range keys {
			add(home+"/.ssh", []string{key.Name()})
		}
	}
	add(env["XDG_CONFIG_HOME"], strings.Fields(inConfig))
	add(env["XDG_DATA_HOME"], strings.Fields(inData))
	add(env["XDG_CACHE_HOME"], strings.Fields(inCache))
	for variable, entries := range byVariable() {
		for _, dir := range filepath.SplitList(env[variable]) {
			add(dir, entries)
		}
	}
	// A variable can be set to /dev/null to do without, and a venv be called .env.
	return slices.DeleteFunc(names, func(name string) bool {
		return fspath.Within("/dev", name) || name == env["HOME"] || exists(name+"/pyvenv.cfg")
	})
}

// outOfReach reports whether a place of the system's needs no rule for an ordinary
// user. To hide one file in /etc, Landlock must be told of all the others.
func outOfReach(name string) bool {
	return os.Geteuid() != 0 && fspath.Within("/etc", name) && unix.Access(name, unix.R_OK) != nil && unix.Access(name, unix.X_OK) != nil
}

// homes includes the account's own, where ssh looks whatever HOME says.
func homes(env map[string]string) (dirs []string) {
	if filepath.IsAbs(env["HOME"]) {
		dirs = append(dirs, filepath.Clean(env["HOME"]))
	}
	if account, err := user.Current(); err == nil && filepath.IsAbs(account.HomeDir) {
		dirs = append(dirs, account.HomeDir)
	}
	return slices.Compact(dirs)
}

// usualOwnFolders are where another daemon of this user is, if this one has been
// moved by AGENTD_HOME.
func usualOwnFolders(env map[string]string) (dirs []string) {
	for _, home := range homes(env) {
		dirs = append(dirs,
			filepath.Join(cmp.Or(fspath.Absolute(env["XDG_CONFIG_HOME"]), home+"/.config"), "agentd"),
			filepath.Join(cmp.Or(fspath.Absolute(env["XDG_STATE_HOME"]), home+"/.local/state"), "agentd"),
			filepath.Join(cmp.Or(fspath.Absolute(env["XDG_CACHE_HOME"]), home+"/.cache"), "agentd"),
			home+"/Library/Application Support/agentd", home+"/Library/Caches/agentd",
		)
	}
	return dirs
}
