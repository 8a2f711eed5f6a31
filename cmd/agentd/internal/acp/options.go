package acp

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/pelletier/go-toml/v2"

	"agentd/internal/config"
	"agentd/rpc"
)

// discoverTimeout keeps a provider that is slow to list its models from holding up a new thread.
const discoverTimeout = 5 * time.Second

// A choice is one of the editor's menus.
type choice struct {
	id, name string
	category sdk.SessionConfigOptionCategory
	fallback string // the settings' value
	values   sdk.SessionConfigSelectOptionsUngrouped
}

func (c *choice) offer(value, description string) {
	option := sdk.SessionConfigSelectOption{Name: value, Value: sdk.SessionConfigValueId(value)}
	if description != "" {
		option.Description = &description
	}
	c.values = append(c.values, option)
}

func (c *choice) offers(value string) bool {
	return slices.ContainsFunc(c.values, func(o sdk.SessionConfigSelectOption) bool { return string(o.Value) == value })
}

// discover fills the menus. What keeps one empty, such as bad settings, is for the first prompt to report.
func (s *session) discover(ctx context.Context) {
	mode := choice{id: "mode", name: "Mode", category: sdk.SessionConfigOptionCategoryMode, fallback: "ask"}
	mode.offer("ask", "Asks before commands, MCP tools and secret files")
	mode.offer("sandbox", "Runs confined commands without asking")
	mode.offer("readonly", "No edits and no commands")
	mode.offer("yolo", "Never asks before a call")
	model := choice{id: "model", name: "Model", category: sdk.SessionConfigOptionCategoryModel}
	agent := choice{id: "agent", name: "Agent", fallback: "general"}
	// A session keeps an effort once it has had one, so "default" is no longer offered then.
	effort := choice{id: "effort", name: "Effort", category: sdk.SessionConfigOptionCategoryThoughtLevel, fallback: "default"}
	for _, level := range config.Efforts() {
		effort.offer(level, "")
	}
	defer func() { s.choices = []choice{mode, model, effort, agent} }()

	c, err := s.connect(ctx, rpc.ClientOptions{}, "")
	if err != nil {
		return
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, discoverTimeout)
	defer cancel()
	if plan, err := call[rpc.DryRun](ctx, c, "dryRun", rpc.InvokeParams{Tasks: []rpc.Task{{Prompt: "?"}}}); err == nil {
		mode.fallback = plan.Mode
		model.fallback = plan.Tasks[0].Model
	}
	if list, err := call[rpc.Agents](ctx, c, "agents", struct{}{}); err == nil {
		for _, a := range list.Agents {
			agent.offer(a.Name, a.Description)
		}
	}
	if list, err := call[rpc.Models](ctx, c, "models", struct{}{}); err == nil {
		for _, m := range list.Models {
			model.offer(m.ID, "")
		}
	}
}

func (s *session) options() (options []sdk.SessionConfigOption) {
	chosen := s.recorded().Chosen
	for _, c := range s.choices {
		current := cmp.Or(chosen[c.id], c.fallback)
		if current == "" {
			continue
		} else if !c.offers(current) {
			c.values = slices.Clip(c.values)
			c.offer(current, "")
		}
		menu := &sdk.SessionConfigOptionSelect{
			Type: "select", Id: sdk.SessionConfigId(c.id), Name: c.name, CurrentValue: sdk.SessionConfigValueId(current),
			Options: sdk.SessionConfigSelectOptions{Ungrouped: &c.values},
		}
		if c.category != "" {
			menu.Category = &c.category
		}
		options = append(options, sdk.SessionConfigOption{Select: menu})
	}
	return options
}

// modes is the first menu again, for editors that know no options.
func (s *session) modes() *sdk.SessionModeState {
	menu := s.options()[0].Select
	state := &sdk.SessionModeState{CurrentModeId: sdk.SessionModeId(menu.CurrentValue)}
	for _, o := range *menu.Options.Ungrouped {
		state.AvailableModes = append(state.AvailableModes, sdk.SessionMode{Id: sdk.SessionModeId(o.Value), Name: o.Name, Description: o.Description})
	}
	return state
}

// choose counts from the next prompt on. A model may be any that the daemon resolves, such as an alias.
func (s *session) choose(id, value string) error {
	i := slices.IndexFunc(s.choices, func(c choice) bool { return c.id == id })
	if i < 0 {
		return invalidf("no option %.40q: there are mode, model, effort and agent", id)
	}
	if c := s.choices[i]; id != "model" && !c.offers(value) {
		if value == c.fallback && s.recorded().Chosen[id] == "" {
			return nil
		}
		var names []string
		for _, o := range c.values {
			names = append(names, o.Name)
		}
		return invalidf("no %s %.40q: there are %s", id, value, strings.Join(names, ", "))
	}
	return s.update(func(r *record) {
		chosen := map[string]string{}
		maps.Copy(chosen, r.Chosen)
		chosen[id] = value
		r.Chosen = chosen
	})
}

// takeServers words the editor's MCP servers as settings, which is how the daemon takes them.
func (s *session) takeServers(servers []sdk.McpServer) {
	type server struct {
		Command []string          `toml:"command,omitempty"`
		Env     map[string]string `toml:"env,omitempty"`
		URL     string            `toml:"url,omitempty"`
		Headers map[string]string `toml:"headers,omitempty"`
	}
	named := map[string]server{}
	for _, given := range servers {
		own := server{Env: map[string]string{}, Headers: map[string]string{}}
		switch {
		case s.agent.host.HasSettings:
			s.notices = []string{"the editor's MCP servers are not used together with --config; name them in that file"}
		case given.Stdio != nil:
			own.Command = append([]string{given.Stdio.Command}, given.Stdio.Args...)
			for _, v := range given.Stdio.Env {
				own.Env[v.Name] = v.Value
			}
			named[given.Stdio.Name] = own
		case given.Http != nil:
			own.URL = given.Http.Url
			for _, h := range given.Http.Headers {
				own.Headers[h.Name] = h.Value
			}
			named[given.Http.Name] = own
		default:
			s.notices = append(s.notices, "one of the editor's MCP servers is left out, because it speaks neither stdio nor streamable HTTP")
		}
	}
	if len(named) > 0 {
		s.servers, _ = toml.Marshal(map[string]any{"mcp": named}) // only strings
	}
}

// writeServers returns a private settings file for one turn, or "" if none is needed.
func (s *session) writeServers() (file string, remove func(), err error) {
	if s.servers == nil {
		return "", func() {}, nil
	}
	file = strings.TrimSuffix(s.file, ".json") + ".toml"
	return file, func() { _ = os.Remove(file) }, os.WriteFile(file, s.servers, 0o600)
}
