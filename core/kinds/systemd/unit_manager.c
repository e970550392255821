/* systemd's system and user units. Discovery reads these lines of discover_units.sh:
 *   unit SCOPE NAME COMMAND   a command of that unit file, or of a script that it runs
 *   said NAME LINE            a first or last line of a system unit that mentions an engine
 *   instance SCOPE NAME       a loaded instance of a template */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/host/wrapper.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/kinds/candidates.h"
#include "core/kinds/manager.h"
#include "core/kinds/systemd/journal.h"
#include "core/kinds/systemd/unit_poller.h"

static bool has_unit_suffix(const char *unit)
{
    static const char *const suffixes[] = {".service", ".scope", ".target", ".socket", ".slice"};
    const char *dot = strrchr(unit, '.');
    return dot && text_index(dot, suffixes, COUNT_OF(suffixes)) >= 0;
}

static void add_host_parts(struct watched_host *host)
{
    journal_add(host);
    unit_poller_add(host);
}

static enum service_kind unit_kind(const char *scope)
{
    return text_equal(scope, "user") ? SERVICE_USER_UNIT : SERVICE_UNIT;
}

static void take_unit(struct candidates *search, struct strbuf *templates, char *line)
{
    const char *scope = tokens_word(&line);
    const char *name = tokens_word(&line);
    if (!candidates_is_server(search,
                              &(struct listed_process){.command_line = line + strspn(line, " \t")}))
        return;
    if (wrapper_is_in(line))
        strbuf_printf(&search->wrappers, "%s \n", line);
    if (strstr(name, "@."))
        strbuf_printf(templates, "/%s %s/", scope, name);
    else
        candidates_add(search, unit_kind(scope), name);
}

static void take_log_line(struct candidates *search, char *line)
{
    const char *unit = tokens_word(&line);
    if (candidates_have(search, SERVICE_UNIT, unit))
        return;
    struct strbuf text = {0};
    text_clean(&text, line, strlen(line));
    struct log_parser *parser = log_parser_new(search->profiles, NULL, NULL);
    log_parser_feed(parser, &(struct log_line){.text = strbuf_text(&text),
                                               .length = text.length,
                                               .written_ms = UNKNOWN,
                                               .wall_ms = UNKNOWN});
    if (log_parser_summary(parser)->engine)
        candidates_add(search, SERVICE_UNIT, unit);
    log_parser_free(parser);
    strbuf_free(&text);
}

static void take_instance(struct candidates *search, const struct strbuf *templates, char *line)
{
    const char *scope = tokens_word(&line);
    char *key = mem_printf("/%s %.*s@.service/", scope, (int)strcspn(line, "@"), line);
    if (strstr(strbuf_text(templates), key))
        candidates_add(search, unit_kind(scope), line);
    free(key);
}

static void list(struct candidates *search)
{
    struct strbuf templates = {0}; /* Each between slashes, as "/system vllm@.service/". */
    for (size_t i = 0; i < search->line_count; i++) {
        char *line = search->lines[i];
        if (tokens_skip(&line, "unit "))
            take_unit(search, &templates, line);
        else if (tokens_skip(&line, "said "))
            take_log_line(search, line);
        else if (tokens_skip(&line, "instance "))
            take_instance(search, &templates, line);
    }
    strbuf_free(&templates);
}

/* Units under which people start things by hand: the server is theirs only by descent. */
static bool only_hosts(const char *unit)
{
    static const char *const prefixes[] = {
        "atd.",    "containerd.", "cron.",    "crond.",     "docker.",     "getty@",
        "jupyter", "k3s",         "kubelet.", "rc-local.",  "slurm",       "ssh.",
        "ssh@",    "sshd.",       "sshd@",    "supervisor", "tailscaled.", "user@"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(unit, prefixes[i]))
            return true;
    return false;
}

static bool claim(struct candidates *search, const struct listed_process *server)
{
    const char *cgroup = server->cgroup;
    char own_manager[48];
    snprintf(own_manager, sizeof own_manager, "/user@%" PRId64 ".service/", search->login_uid);
    char *path = mem_strdup(cgroup);
    const char *unit = NULL;
    for (char *rest = path; *rest;) {
        const char *part = tokens_until(&rest, '/');
        unit = text_ends_with(part, ".service") ? part : unit;
    }
    bool is_users = strstr(cgroup, "/user@") != NULL;
    bool is_unit = unit && !only_hosts(unit) && (!is_users || strstr(cgroup, own_manager));
    if (is_unit)
        candidates_add(search, is_users ? SERVICE_USER_UNIT : SERVICE_UNIT, unit);
    free(path);
    return is_unit;
}

static void set_variables(const struct watched_service *service, struct strbuf *script)
{
    remote_set(script, "scope", unit_source_scope(unit_of(service)));
}

static void describe(const struct control *control, struct strbuf *out)
{
    const char *tool = control->spec->kind == SERVICE_USER_UNIT ? "systemctl --user" : "systemctl";
    if (control->verb != ACTION_STOP && !control->state->is_transient) {
        if (control->state->needs_reload)
            strbuf_printf(out, "%s daemon-reload; ", tool);
        strbuf_printf(out, "%s reset-failed ", tool);
        strbuf_shell_word(out, control->spec->source);
        strbuf_puts(out, "; ");
    }
    strbuf_printf(out, "%s %s --no-block ", tool, control->verb_word);
    strbuf_shell_word(out, control->spec->source);
}

static void find_definition(const struct service_spec *spec, struct strbuf *script)
{
    strbuf_printf(script, "file=$(systemctl%s show -p FragmentPath -- ",
                  spec->kind == SERVICE_USER_UNIT ? " --user" : "");
    strbuf_shell_word(script, spec->source);
    strbuf_puts(script, "); file=${file#*=}; ");
}

static void explain_polkit(const struct control *control, const char *refusal, struct strbuf *fix)
{
    strbuf_printf(fix,
                  "\nTo allow it, put this polkit rule in "
                  "/etc/polkit-1/rules.d/50-coldwatch.rules on %s:\n"
                  "  polkit.addRule(function(action, subject) { if (subject.user == \"%s\" && ",
                  control->host, control->login);
    if (strcasestr(refusal, "reload"))
        strbuf_puts(fix, "action.id == \"org.freedesktop.systemd1.reload-daemon\"");
    else
        strbuf_printf(fix,
                      "action.id == \"org.freedesktop.systemd1.manage-units\" && "
                      "action.lookup(\"unit\") == \"%s\"",
                      control->spec->source);
    strbuf_puts(fix, ") return polkit.Result.YES; });");
}

#define ANY_UNIT                                                                                   \
    .usual_suffix = ".service", .has_known_suffix = has_unit_suffix, .counts_restarts = true,      \
    .source_is_cgroup = true, .add_parts = unit_source_add, .doctor_script = "examine_units.sh",   \
    .control_script = "control_unit.sh", .set_variables = set_variables, .describe = describe,     \
    .find_definition = find_definition

const struct manager user_unit_manager = {ANY_UNIT};
const struct manager unit_manager = {
    ANY_UNIT,
    .logs_every_stop = true,
    .scripts = "units.sh short_entries.awk journal.sh runs.awk discover_units.sh unit_files.awk",
    .add_host_parts = add_host_parts,
    .list = list,
    .claim = claim,
    .explain_rights = explain_polkit,
};
