#include "tui/keys/keys.h"

#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "tui/terminal/input.h"

const char *const key_scope_titles[KEYS_SCOPE_COUNT] = {
    [KEYS_EVERYWHERE] = "Everywhere",
    [KEYS_SERVICE] = "The selected service",
    [KEYS_FLEET] = "The fleet",
    [KEYS_LOG] = "The log",
    [KEYS_STARTS] = "The history and the waterfall",
    [KEYS_REPLAY] = "A replay",
};

// clang-format off
const struct binding key_bindings[] = {
    {KEYS_EVERYWHERE, DO_UP, {INPUT_UP, 'k'}, false, NULL, "Move up"},
    {KEYS_EVERYWHERE, DO_DOWN, {INPUT_DOWN, 'j'}, false, NULL, "Move down"},
    {KEYS_EVERYWHERE, DO_LEFT, {INPUT_LEFT, 'h'}, false, NULL, "Move left"},
    {KEYS_EVERYWHERE, DO_RIGHT, {INPUT_RIGHT, 'l'}, false, NULL, "Move right"},
    {KEYS_EVERYWHERE, DO_PAGE_UP, {INPUT_PAGE_UP, INPUT_CONTROL('B')}, false, NULL, "Page up"},
    {KEYS_EVERYWHERE, DO_PAGE_DOWN, {INPUT_PAGE_DOWN, INPUT_CONTROL('F')}, false, NULL, "Page down"},
    {KEYS_EVERYWHERE, DO_FIRST, {INPUT_HOME, 'g'}, false, NULL, "Go to the beginning"},
    {KEYS_EVERYWHERE, DO_LAST, {INPUT_END, 'G'}, false, NULL, "Go to the end"},
    {KEYS_EVERYWHERE, DO_SEARCH, {'/', INPUT_F3, INPUT_F4}, false, "filter", "Filter as you type; in a log, search"},
    {KEYS_EVERYWHERE, DO_BACK, {INPUT_ESCAPE}, false, "back", "Go back; clear a filter or the marks"},
    {KEYS_EVERYWHERE, DO_HELP, {'?', INPUT_F1}, false, "help", "List the keys"},
    {KEYS_EVERYWHERE, DO_MESSAGES, {'m'}, false, NULL, "Show past messages"},
    {KEYS_EVERYWHERE, DO_EVENTS, {'t'}, false, "events", "Timeline of the fleet's events"},
    {KEYS_EVERYWHERE, DO_REPORT, {'M'}, false, "report", "Write a post-mortem to a Markdown file"},
    {KEYS_EVERYWHERE, DO_THEME, {'T'}, false, NULL, "Next theme"},
    {KEYS_EVERYWHERE, DO_BELL, {'B'}, false, NULL, "Bell and notifications off or on"},
    {KEYS_EVERYWHERE, DO_REPAINT, {INPUT_CONTROL('L')}, false, NULL, "Repaint the screen"},
    {KEYS_EVERYWHERE, DO_SUSPEND, {INPUT_CONTROL('Z')}, false, NULL, "Suspend to the shell"},
    {KEYS_EVERYWHERE, DO_QUIT, {'q', INPUT_F10, INPUT_CONTROL('C')}, false, "quit", "Quit"},

    {KEYS_SERVICE, DO_LOG, {INPUT_ENTER}, false, "log", "Open its log; at the cause, if it failed"},
    {KEYS_SERVICE, DO_GROUP_LOG, {'L'}, false, "group log", "Merge the logs of its group, or the marked"},
    {KEYS_SERVICE, DO_DETAIL, {'d'}, false, "detail", "Detail: checks, configuration, GPUs"},
    {KEYS_SERVICE, DO_EVIDENCE, {'e'}, false, "evidence", "Evidence for the verdicts"},
    {KEYS_SERVICE, DO_WATERFALL, {'w'}, false, "waterfall", "Waterfall of phases, and an earlier start"},
    {KEYS_SERVICE, DO_HISTORY, {'H'}, false, "history", "History of its starts"},
    {KEYS_SERVICE, DO_STACKS, {'p'}, false, "stacks", "Dump its stacks with py-spy"},
    {KEYS_SERVICE, DO_GROUP_STACKS, {'P'}, false, "group stacks", "Dump the stacks of its group"},
    {KEYS_SERVICE, DO_RESTART, {'r'}, true, "restart", "Restart it, or the marked"},
    {KEYS_SERVICE, DO_GROUP_RESTART, {'R'}, true, "group", "Restart its whole group"},
    {KEYS_SERVICE, DO_ROLLING_RESTART, {'O'}, true, "rolling", "Restart its role one replica at a time"},
    {KEYS_SERVICE, DO_STOP, {'x'}, true, "stop", "Stop it, or the marked"},
    {KEYS_SERVICE, DO_START, {'s'}, true, "start", "Start it, or the marked"},
    {KEYS_SERVICE, DO_SHELL, {'!'}, true, "shell", "Open a shell on its host"},
    {KEYS_SERVICE, DO_EDIT, {'U'}, true, "edit", "Edit its unit or start script there"},
    {KEYS_SERVICE, DO_RECONNECT, {'c'}, false, "connect", "Connect to its host again now"},

    {KEYS_FLEET, DO_NEXT, {INPUT_TAB}, false, NULL, "Next service"},
    {KEYS_FLEET, DO_PREVIOUS, {INPUT_BACK_TAB}, false, NULL, "Previous service"},
    {KEYS_FLEET, DO_NEXT_PROBLEM, {'n'}, false, "problem", "Next problem"},
    {KEYS_FLEET, DO_PREVIOUS_PROBLEM, {'N'}, false, NULL, "Previous problem"},
    {KEYS_FLEET, DO_DENSITY, {'v'}, false, "view", "View as cards, rows or a map"},
    {KEYS_FLEET, DO_ORDER, {'o', INPUT_F6}, false, "order", "Order: as given, problems first, by name"},
    {KEYS_FLEET, DO_MARK, {' '}, false, "mark", "Mark or unmark"},
    {KEYS_FLEET, DO_MARK_ALL, {'*'}, false, NULL, "Mark all that the filter shows, or none"},
    {KEYS_FLEET, DO_RECONNECT_ALL, {'C'}, false, NULL, "Connect again to every host that is down"},

    {KEYS_LOG, DO_FOLLOW, {'f', ' '}, false, "follow", "Pause, or follow"},
    {KEYS_LOG, DO_WRAP, {'w'}, false, "wrap", "Wrap lines, or scroll sideways"},
    {KEYS_LOG, DO_RAW, {'a'}, false, "raw", "Show all, raw: nothing folded or hidden"},
    {KEYS_LOG, DO_TIMES, {'t'}, false, "times", "Show when each line was written"},
    {KEYS_LOG, DO_NEXT_MATCH, {'n'}, false, "next", "Next match"},
    {KEYS_LOG, DO_PREVIOUS_MATCH, {'N'}, false, NULL, "Previous match"},
    {KEYS_LOG, DO_FILTER, {'&'}, false, "filter", "Only lines that match; !PATTERN hides them"},
    {KEYS_LOG, DO_RANK, {'#'}, false, "rank", "Only one rank"},
    {KEYS_LOG, DO_LEVEL, {'v'}, false, "level", "Only warnings and errors; only errors; all"},
    {KEYS_LOG, DO_CAUSE, {'c'}, false, "cause", "Go to the cause of the failure"},
    {KEYS_LOG, DO_NEXT_ERROR, {'e'}, false, "error", "Next error"},
    {KEYS_LOG, DO_PREVIOUS_ERROR, {'E'}, false, NULL, "Previous error"},
    {KEYS_LOG, DO_NEXT_PHASE, {']'}, false, "phase", "Start of the next phase"},
    {KEYS_LOG, DO_PREVIOUS_PHASE, {'['}, false, NULL, "Start of the previous phase"},
    {KEYS_LOG, DO_OTHER_RUN, {'p'}, false, "previous run", "The previous run, or the current one"},
    {KEYS_LOG, DO_COPY, {'y'}, false, "copy", "Copy the line to the clipboard"},
    {KEYS_LOG, DO_COPY_ALL, {'Y'}, false, NULL, "Copy the lines on the screen, uncut"},
    {KEYS_LOG, DO_SAVE, {'W', INPUT_CONTROL('S')}, false, "save", "Save to a file"},

    {KEYS_STARTS, DO_MARK_START, {' '}, false, "mark two to compare", "Mark a start; two are compared"},
    {KEYS_STARTS, DO_OLDER_START, {'['}, false, "older", "An older start"},
    {KEYS_STARTS, DO_NEWER_START, {']'}, false, "newer", "A newer start"},
    {KEYS_REPLAY, DO_PAUSE, {' '}, false, "pause", "Pause, or play"},
    {KEYS_REPLAY, DO_FASTER, {'+', '='}, false, "faster", "Twice as fast"},
    {KEYS_REPLAY, DO_SLOWER, {'-'}, false, "slower", "Half as fast"},
    {KEYS_REPLAY, DO_STEP_BACK, {','}, false, "-10s", "Back 10 seconds"},
    {KEYS_REPLAY, DO_STEP_FORWARD, {'.'}, false, "+10s", "Forward 10 seconds"},
    {KEYS_REPLAY, DO_LEAP_BACK, {'<'}, false, NULL, "Back a minute"},
    {KEYS_REPLAY, DO_LEAP_FORWARD, {'>'}, false, NULL, "Forward a minute"},
    {KEYS_REPLAY, DO_REWIND, {'0'}, false, NULL, "Back to the beginning"},
    {0},
};
// clang-format on

const struct binding *keys_lookup(int32_t key, unsigned scopes)
{
    const struct binding *found = NULL;
    for (const struct binding *binding = key_bindings; binding->action; binding++)
        for (size_t i = 0; i < COUNT_OF(binding->keys); i++)
            if (key && binding->keys[i] == key && (scopes & KEYS_IN(binding->scope)))
                found = binding;
    return found;
}

const struct binding *keys_binding(enum key_action action)
{
    const struct binding *binding = key_bindings;
    while (binding->action && binding->action != action)
        binding++;
    return binding;
}

struct figure keys_name(int32_t key)
{
    static const struct {
        int32_t key;
        struct figure name;
    } names[] = {
        {INPUT_UP, {"Up"}},        {INPUT_DOWN, {"Down"}},
        {INPUT_LEFT, {"Left"}},    {INPUT_RIGHT, {"Right"}},
        {INPUT_HOME, {"Home"}},    {INPUT_END, {"End"}},
        {INPUT_PAGE_UP, {"PgUp"}}, {INPUT_PAGE_DOWN, {"PgDn"}},
        {INPUT_F1, {"F1"}},        {INPUT_TAB, {"Tab"}},
        {INPUT_ENTER, {"Enter"}},  {INPUT_BACK_TAB, {"Shift-Tab"}},
        {INPUT_ESCAPE, {"Esc"}},   {' ', {"Space"}},
        {INPUT_F3, {"F3"}},        {INPUT_F4, {"F4"}},
        {INPUT_F6, {"F6"}},        {INPUT_F10, {"F10"}},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].key == key)
            return names[i].name;
    struct figure name;
    snprintf(name.text, sizeof name.text, "%s%c", key < ' ' ? "Ctrl-" : "",
             key < ' ' ? key + '@' : key);
    return name;
}

struct figure keys_label(const struct binding *binding)
{
    struct figure label = {""};
    for (size_t i = 0; i < COUNT_OF(binding->keys) && binding->keys[i]; i++) {
        size_t used = strlen(label.text);
        snprintf(label.text + used, sizeof label.text - used, "%s%s", i ? " " : "",
                 keys_name(binding->keys[i]).text);
    }
    return label;
}
