#include "core/sources/live/terminal_command.h"

#include <stdlib.h>

#include "core/base/strbuf.h"
#include "core/base/text.h"
#include "core/kinds/manager.h"
#include "core/transport/ssh_config/ssh_settings.h"

/* A command run by ssh has no EDITOR of its own, as a rule, so ours is tried there too. The exit
 * status 64 says that there was nothing to edit. */
static void add_editing(const struct service_spec *edited, struct strbuf *script)
{
    const char *ours = getenv("EDITOR");
    strbuf_puts(script, "file=; ");
    manager_of(edited->kind)->find_definition(edited, script);
    strbuf_puts(script,
                "[ -f \"$file\" ] || exit 64; as=; [ -w \"$file\" ] || as=sudo; for editor in ");
    strbuf_shell_word(script, ours ? ours : "");
    strbuf_puts(script, " \"$EDITOR\" vi nano; do [ -z \"$editor\" ] || ! command -v \"${editor%% "
                        "*}\" >/dev/null || "
                        "exec $as $editor \"$file\"; done; exit 127");
}

static void add_wrapped(const struct host_spec *host, bool is_edit, const char *script,
                        struct strbuf *command)
{
    if (host->sudo && (is_edit || host->via_count))
        strbuf_puts(command, "sudo ");
    /* A container's exec needs to be told to make a terminal. */
    for (size_t i = 0; i < host->via_count; i++) {
        bool asks_for_input = i > 0 && text_equal(host->via[i], "-i") &&
                              !text_equal(host->via[0], "sudo") && !text_equal(host->via[0], "env");
        strbuf_shell_word(command, asks_for_input ? "-it" : host->via[i]);
        strbuf_putc(command, ' ');
    }
    strbuf_puts(command, "/bin/sh -c ");
    strbuf_shell_word(command, script);
}

bool terminal_command_make(const struct host_spec *host, const char *ssh_config,
                           const struct service_spec *edited, struct names *words,
                           struct error *error)
{
    if (edited && !manager_of(edited->kind)->find_definition)
        return error_set(error, "%s has no unit file or start script to edit.", edited->name);
    struct strbuf script = {0}, command = {0};
    bool is_local = text_equal(host->address, "local");
    if (edited)
        add_editing(edited, &script);
    else
        strbuf_puts(&script,
                    "exec \"$(command -v \"$SHELL\" || command -v bash || echo /bin/sh)\" -i");
    add_wrapped(host, edited != NULL, script.data, &command);
    if (is_local) {
        names_add(words, "/bin/sh");
        names_add(words, "-c");
    } else {
        ssh_settings_arguments(host, ssh_config, true, words);
        names_add(words, "-t");
        names_add(words, ssh_settings_destination(host));
    }
    if (is_local || edited || host->via_count)
        names_add(words, command.data);
    strbuf_free(&script);
    strbuf_free(&command);
    return true;
}
