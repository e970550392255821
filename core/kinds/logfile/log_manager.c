/* A server that somebody started by hand, known by the file that it logs to. */
#include <string.h>

#include "core/base/encoding.h"
#include "core/base/mem.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/collect/host/wrapper.h"
#include "core/collect/shell/remote.h"
#include "core/engines/match/secrets.h"
#include "core/kinds/candidates.h"
#include "core/kinds/logfile/log_file.h"
#include "core/kinds/logfile/log_process.h"
#include "core/kinds/logfile/process_finder.h"
#include "core/kinds/manager.h"

enum { PATTERN_WORDS = 3 };

static void add_host_parts(struct watched_host *host)
{
    file_poller_add(host);
    process_finder_add(host);
}

static void add_parts(struct watched_service *service)
{
    log_process_add(service);
    log_file_add(service, service->spec.source);
}

/* The command's first words, which hold no key and outlast a change of flags. */
static char *pattern_for(const struct candidates *search, const char *command_line)
{
    struct strbuf masked = {0};
    text_clean(&masked, command_line, strlen(command_line));
    secrets_mask(search->profiles, NULL, &masked);
    size_t unchanged = 0;
    while (unchanged < masked.length && masked.data[unchanged] == command_line[unchanged])
        unchanged++;
    unchanged = encoding_character_start(masked.data, unchanged);
    struct strbuf pattern = {0};
    int words = 0;
    for (size_t i = 0; i < unchanged; i++) {
        if (command_line[i] == ' ' &&
            (++words == PATTERN_WORDS || text_starts_with(command_line + i, " --")))
            break;
        if (strchr("\\^$.|?*+()[]{}", command_line[i]))
            strbuf_putc(&pattern, '\\');
        strbuf_putc(&pattern, command_line[i]);
    }
    strbuf_free(&masked);
    return strbuf_take(&pattern);
}

/* `server | tee /path/to/log` */
static const char *tee_target(const struct candidates *search, const struct listed_process *server)
{
    for (size_t i = 0; i < search->processes.count; i++) {
        const struct listed_process *other = &search->processes.items[i];
        if (other->group == server->group && text_equal(other->name, "tee") &&
            *other->output_identity)
            return other->output_path;
    }
    return NULL;
}

static bool claim(struct candidates *search, const struct listed_process *server)
{
    const char *log = *server->output_identity ? server->output_path : tee_target(search, server);
    if (wrapper_is_in(server->command_line) || !log || *log != '/' ||
        text_ends_with(log, " (deleted)"))
        return false;
    struct service_spec *spec = candidates_add(search, SERVICE_LOG, log);
    if (spec)
        spec->process = pattern_for(search, server->command_line);
    return true;
}

static void set_variables(const struct watched_service *service, struct strbuf *script)
{
    remote_set(script, "start", service->spec.start);
    remote_set(script, "stop", service->spec.stop);
    remote_set(script, "doubt", service->state.problem);
}

static void stop_commands(const struct control *control, struct strbuf *out)
{
    const char *stop = control->spec->stop;
    if (control->state->activity == UNIT_ACTIVE) {
        strbuf_printf(out, stop ? "%s (to end " : "%s (",
                      stop ? stop : "kill -TERM, after 30 s -KILL");
        strbuf_puts(out, control->processes);
        strbuf_putc(out, ')');
    } else if (stop) {
        strbuf_printf(out, "%s (no process of its own is seen)", stop);
    } else {
        strbuf_puts(out, "(no process to stop)");
    }
}

static void describe(const struct control *control, struct strbuf *out)
{
    const struct service_spec *spec = control->spec;
    if (control->verb != ACTION_START)
        stop_commands(control, out);
    if (control->verb == ACTION_STOP)
        return;
    strbuf_printf(out, "%ssetsid %s >>", control->verb == ACTION_RESTART ? "; " : "", spec->start);
    strbuf_shell_word(out, spec->source);
}

static bool can_control(const struct control *control, struct error *error)
{
    const struct service_spec *spec = control->spec;
    if (control->verb != ACTION_STOP && !spec->start)
        return error_set(error, "%s/%s has no \"start\" command; add one in the fleet file",
                         control->host, spec->name);
    const struct unit_state *unit = control->state;
    const char *doubt = unit->activity == UNIT_UNOBSERVED
                            ? "no process can be seen to write its log"
                            : unit->problem;
    if (control->verb != ACTION_START && !spec->stop && doubt)
        return error_set(error,
                         "%s/%s cannot be stopped: %s. Log in as its user, use --sudo, or add "
                         "\"stop\" in the fleet file",
                         control->host, spec->name, doubt);
    return true;
}

/* The first text file among the words of its start command, which may begin by changing folder. */
static void find_definition(const struct service_spec *spec, struct strbuf *script)
{
    struct names words = {0};
    names_split_words(spec->start ? spec->start : "", &words, &(struct error){""});
    for (size_t i = 0; i < words.count; i++) {
        bool is_folder = i > 0 && text_equal(words.items[i - 1], "cd");
        char *word = words.items[i];
        word[strcspn(word, ";&")] = '\0';
        strbuf_puts(script, text_starts_with(word, "~/") ? "word=~/" : "word=");
        strbuf_shell_word(script, word + (text_starts_with(word, "~/") ? 2 : 0));
        strbuf_puts(script, is_folder ? "; cd \"$word\"; "
                                      : "; [ -n \"$file\" ] || [ ! -f \"$word\" ] || ! grep -Iq . "
                                        "\"$word\" || file=$word; ");
    }
    names_clear(&words);
}

const struct manager log_file_manager = {
    .find_definition = find_definition,
    .source_is_path = true,
    .has_own_commands = true,
    .scripts = "files.sh writers.awk",
    .add_host_parts = add_host_parts,
    .add_parts = add_parts,
    .claim = claim,
    .doctor_script = "examine_logs.sh",
    .control_script = "control_log.sh",
    .set_variables = set_variables,
    .describe = describe,
    .can_control = can_control,
};
