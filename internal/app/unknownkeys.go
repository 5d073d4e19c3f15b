package app

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tailscale/hujson"

	"de-run/internal/api"
)

// keyMeaning is a class of keys that other tools have, and that a task must not start without.
type keyMeaning struct {
	// words each match a word of a key or, if they end in *, its start. Chinese ones match anywhere in it.
	words string
	// code names the message that refuses such a key.
	code string
	// emptyListIsHarmless is false where an empty list is the strictest choice, as in "tools": [].
	emptyListIsHarmless bool
}

func keyMeanings() []keyMeaning {
	return []keyMeaning{
		{
			code: "input.key_protection",
			words: "isolat* sandbox* worktree* container* confine* readonly only writ* edit edits editable mutat* modify permission* permit* allow* " +
				"disallow* deny denied forbid* restrict* protect* guard* policy tool tools safe* unsafe secur* dry dryrun approv* confirm* " +
				"mode access network exclud* scope lock locks verif* validat* test tests check checks gate assert* acceptance lint " +
				"device devices phone phones emulator* simulator* hdc pass setup schema budget limit limits max timeout deadline " +
				"只读 隔离 沙箱 权限 禁止 验证 校验 检查 测试 超时 设备 手机 真机 模拟器",
		},
		{
			code: "input.key_place",
			words: "repo repos repository dir dirs director* cwd cd wd pwd workdir folder* path paths root workspace* project branch base " +
				"location where target host " +
				"目录 仓库 路径 分支 项目",
		},
		{
			code: "input.key_order",
			words: "depend* dep deps after before needs require requires prereq* precondition* wait blocked blocks order sequen* serial* " +
				"parallel* concurren* stage phase wave then next previous parent upstream follows subtasks tasks " +
				"依赖 顺序 之后 前置 阶段",
			emptyListIsHarmless: true,
		},
	}
}

func (m keyMeaning) matches(key string) bool {
	keyWords := wordsOfKey(key)
	for word := range strings.FieldsSeq(m.words) {
		stem, isStem := strings.CutSuffix(word, "*")
		isChinese := word[0] > unicode.MaxASCII
		matchesWord := func(keyWord string) bool { return keyWord == stem || (isStem && strings.HasPrefix(keyWord, stem)) }
		if slices.ContainsFunc(keyWords, matchesWord) || (isChinese && strings.Contains(key, word)) {
			return true
		}
	}
	return false
}

// wordsOfKey splits depends_on, depends-on and dependsOn alike, into lower case.
func wordsOfKey(key string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, c := range key {
		if unicode.IsUpper(c) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(c))
		previous = c
	}
	return strings.FieldsFunc(spaced.String(), func(c rune) bool { return !unicode.IsLetter(c) })
}

// isHookName is true of the names that test frameworks give their hooks, which order no tasks.
func isHookName(key string) bool {
	return slices.Contains([]string{"beforeall", "afterall", "beforeeach", "aftereach"}, api.NormalizeKey(key))
}

// mayBeLabel reports whether a key that is, or is close to, an option may be a label of the caller's own.
// The first release ignored the keys that are close to later options, so a file is refused for one only if it is a protection or an order.
func mayBeLabel(key, option string) bool {
	switch option {
	case "file", "each", "attempts", "retries", "fallback_model", "copy":
		return true
	case "lock", "after":
		// Words such as "block" and "later" are close to these, while a slip of the hand seldom hits the first letter.
		return !strings.HasPrefix(api.NormalizeKey(key), option[:1])
	}
	return false
}

// checkSafeToIgnore refuses an unknown key that asks for a protection, a place or an order, or that holds a key which does.
func checkSafeToIgnore(member hujson.ObjectMember) error {
	key := api.Clip(keyOf(member), 80)
	if isNull(member.Value) || isHookName(key) {
		return nil
	}
	list, isList := member.Value.Value.(*hujson.Array)
	isEmptyList := isList && len(list.Elements) == 0
	for _, meaning := range keyMeanings() {
		isHarmless := isEmptyList && meaning.emptyListIsHarmless
		if !isHarmless && meaning.matches(key) {
			return api.Usage(meaning.code, "key", key)
		}
	}
	group, isGroup := member.Value.Value.(*hujson.Object)
	if !isGroup {
		return nil
	}
	for _, inner := range group.Members {
		innerKey := keyOf(inner)
		if affectsTasks(innerKey) && !mayBeLabel(innerKey, optionForKey(innerKey).Key) {
			return api.Usage("input.key_nested", "key", innerKey, "outer", key)
		}
		if err := checkSafeToIgnore(inner); err != nil {
			return err
		}
	}
	return nil
}

// CheckSafeToIgnore is checkSafeToIgnore for a key that came from no tasks file. The value is JSON.
func CheckSafeToIgnore(key string, value []byte) error {
	parsed, err := hujson.Parse(value)
	if err != nil {
		return err
	}
	return checkSafeToIgnore(hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(key)}, Value: parsed})
}

// checkKeyOutsideTasks checks a key beside "tasks" that is no option.
func checkKeyOutsideTasks(member hujson.ObjectMember) error {
	key := keyOf(member)
	if api.NormalizeKey(key) == "maxparallel" {
		return api.Usage("input.key_is_flag", "key", key, "flag", "--max-parallel")
	}
	// "$schema" tells an editor the form of the file itself.
	if key == "$schema" {
		return nil
	}
	meant := misspeltKey(key, append(optionKeys(), "defaults"))
	if meant == "defaults" || (affectsTasks(meant) && !mayBeLabel(key, meant)) {
		return api.Usage("usage.key_misspelt", "key", key, "meant", meant)
	}
	return checkSafeToIgnore(member)
}

// affectsTasks is false for a name or a title, which may simply be a label.
func affectsTasks(key string) bool {
	option := optionForKey(key)
	return option != nil && option.Key != "name" && option.Key != "title"
}

// IntendedKey returns the key of which an unknown key is a synonym or a misspelling, or "".
func IntendedKey(unknown string) string {
	switch api.NormalizeKey(unknown) {
	case "sessionid":
		return "session"
	case "directory", "cwd", "workdir", "path", "folder":
		return "dir"
	case "task", "text", "message", "instruction", "instructions":
		return "prompt"
	case "modelid", "modelname":
		return "model"
	case "subagenttype", "agenttype", "agentname":
		return "agent"
	}
	return misspeltKey(unknown, optionKeys())
}

// misspeltKey returns the key of which an unknown one is a misspelling, or "". Some everyday labels only happen to be close to a key.
func misspeltKey(unknown string, keys []string) string {
	if slices.Contains([]string{"version", "module", "look", "alter"}, api.NormalizeKey(unknown)) {
		return ""
	}
	return api.Closest(unknown, keys)
}

func optionKeys() (keys []string) {
	for _, option := range api.TaskOptions() {
		keys = append(keys, option.Key)
	}
	slices.Sort(keys)
	return keys
}
