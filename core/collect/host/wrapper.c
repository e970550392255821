#include "core/collect/host/wrapper.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/tokens.h"

static char *next_word(char **rest)
{
    *rest += strspn(*rest, " \t\"'");
    char *word = tokens_word(rest);
    word[strcspn(word, "\t\"';")] = '\0';
    return word;
}

static const char *engine_named(const char *word)
{
    const char *slash = strrchr(word, '/');
    word = slash ? slash + 1 : word;
    return text_equal(word, "docker") ? "docker" : text_equal(word, "podman") ? "podman" : NULL;
}

/* Alone, or in a cluster such as -itd. */
static bool is_flag(const char *word, char letter, const char *long_form)
{
    return text_equal(word, long_form) ||
           (*word == '-' && strchr(word, letter) && !word[1 + strspn(word + 1, "adit")]);
}

static void read_run(char *rest, struct wrapper *wrapper)
{
    bool reports_to_systemd = false; /* Then Podman sends the output to the unit's journal. */
    while (*rest) {
        char *word = next_word(&rest);
        wrapper->is_detached |= is_flag(word, 'd', "--detach");
        reports_to_systemd |= text_starts_with(word, "--sdnotify");
        if (!*wrapper->name && text_equal(word, "--name"))
            text_copy(wrapper->name, sizeof wrapper->name, next_word(&rest));
        else if (!*wrapper->name && tokens_skip(&word, "--name="))
            text_copy(wrapper->name, sizeof wrapper->name, word);
    }
    wrapper->is_detached &= !reports_to_systemd;
}

static void read_start(char *rest, struct wrapper *wrapper)
{
    wrapper->is_detached = true;
    while (*rest) {
        const char *word = next_word(&rest);
        wrapper->is_detached &= !is_flag(word, 'a', "--attach");
        if (!*wrapper->name && *word != '-')
            text_copy(wrapper->name, sizeof wrapper->name, word);
    }
}

bool wrapper_parse(const char *command_line, struct wrapper *wrapper)
{
    *wrapper = (struct wrapper){0};
    if (!strstr(command_line, "docker") && !strstr(command_line, "podman"))
        return false;
    char *copy = mem_strdup(command_line);
    bool is_found = false;
    for (char *rest = copy; *rest && !is_found;) {
        const char *word = next_word(&rest);
        if (!wrapper->engine) {
            wrapper->engine = engine_named(word);
        } else if (text_equal(word, "run")) {
            read_run(rest, wrapper);
            is_found = true;
        } else if (text_equal(word, "start")) {
            read_start(rest, wrapper);
            is_found = true;
        } else {
            is_found = text_equal(word, "up") || text_equal(word, "exec");
        }
    }
    free(copy);
    if (*wrapper->name == '-' || strchr(wrapper->name, '$'))
        *wrapper->name = '\0';
    return is_found;
}

bool wrapper_is_in(const char *command_line)
{
    struct wrapper wrapper;
    return wrapper_parse(command_line, &wrapper);
}
