#include "core/kinds/candidates.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/encoding.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/host/process_list.h"
#include "core/collect/shell/tokens.h"
#include "core/engines/match/secrets.h"
#include "core/engines/run/log_parser.h"
#include "core/engines/settings/ray_node.h"
#include "core/kinds/container/wrapper.h"

/* Far more than are watched, so that one asked for by name is found, and a cut is noticed. */
enum { SERVICES_MAX = 5000, PATTERN_WORDS = 3, ANCESTORS_MAX = 16 };

struct container_row {
    const char *id;
    const char *name;
    const char *command; /* Its image first. */
};

struct search {
    const struct profiles *profiles;
    int64_t login_uid;
    struct host_spec *found;
    struct process_list processes;
    struct container_row *containers;
    size_t container_count;
    struct strbuf templates; /* Each between slashes, as "/system vllm@.service/". */
    struct strbuf wrappers;  /* The commands of units that only start a container. */
};

static bool is_found(const struct search *search, enum service_kind kind, const char *source)
{
    const struct host_spec *found = search->found;
    for (size_t i = 0; i < found->service_count; i++)
        if (found->services[i].kind == kind && text_equal(found->services[i].source, source))
            return true;
    return false;
}

static struct service_spec *add(struct search *search, enum service_kind kind, const char *source)
{
    struct host_spec *found = search->found;
    if (is_found(search, kind, source))
        return NULL;
    const char *base = strrchr(source, '/') ? strrchr(source, '/') + 1 : source;
    if (!text_is_clean(source) || !*base || found->service_count == SERVICES_MAX)
        return NULL;
    struct strbuf name = {0};
    strbuf_puts(&name, base);
    if (kind != SERVICE_LOG && text_ends_with(base, ".service"))
        strbuf_truncate(&name, name.length - strlen(".service"));
    struct service_spec *spec = ARRAY_PUSH(found->services, found->service_count);
    *spec = (struct service_spec){
        .name = strbuf_take(&name), .kind = kind, .source = mem_strdup(source), .discovered = true};
    return spec;
}

static enum service_kind unit_kind(const char *scope)
{
    return text_equal(scope, "user") ? SERVICE_USER_UNIT : SERVICE_UNIT;
}

/* A Ray node counts, since it may hold an engine's ranks. */
static bool runs_engine(const struct search *search, const struct listed_process *process)
{
    return !process_is_onlooker(process) &&
           (profiles_detect(search->profiles, process->command_line) ||
            ray_node_stays(process->command_line));
}

static void take_unit(struct search *search, char *line)
{
    const char *scope = tokens_word(&line);
    const char *name = tokens_word(&line);
    if (!runs_engine(search, &(struct listed_process){.command_line = line + strspn(line, " \t")}))
        return;
    if (wrapper_is_in(line))
        strbuf_printf(&search->wrappers, "%s \n", line);
    if (strstr(name, "@."))
        strbuf_printf(&search->templates, "/%s %s/", scope, name);
    else
        add(search, unit_kind(scope), name);
}

static void take_log_line(struct search *search, char *line)
{
    const char *unit = tokens_word(&line);
    if (is_found(search, SERVICE_UNIT, unit))
        return;
    struct strbuf text = {0};
    text_clean(&text, line, strlen(line));
    struct log_parser *parser = log_parser_new(search->profiles, NULL, NULL);
    log_parser_feed(parser, &(struct log_line){.text = strbuf_text(&text),
                                               .length = text.length,
                                               .written_ms = UNKNOWN,
                                               .wall_ms = UNKNOWN});
    if (log_parser_summary(parser)->engine)
        add(search, SERVICE_UNIT, unit);
    log_parser_free(parser);
    strbuf_free(&text);
}

static void take_instance(struct search *search, char *line)
{
    const char *scope = tokens_word(&line);
    char *key = mem_printf("/%s %.*s@.service/", scope, (int)strcspn(line, "@"), line);
    if (strstr(strbuf_text(&search->templates), key))
        add(search, unit_kind(scope), line);
    free(key);
}

static bool is_wrapped(const struct search *search, const struct container_row *container)
{
    const char *wrappers = strbuf_text(&search->wrappers);
    char *image = mem_strndup(container->command, strcspn(container->command, " :"));
    char *rest = mem_strdup(wrappers);
    bool is_named = false;
    char *at = rest;
    for (const char *command; !is_named && (command = tokens_line(&at));) {
        struct wrapper wrapper;
        wrapper_parse(command, &wrapper);
        is_named =
            *wrapper.name && !strchr(wrapper.name, '%')
                ? text_equal(wrapper.name, container->name)
                : strstr(command, strrchr(image, '/') ? strrchr(image, '/') + 1 : image) != NULL;
    }
    free(rest);
    free(image);
    return is_named;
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

static bool add_unit_of(struct search *search, const char *cgroup)
{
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
        add(search, is_users ? SERVICE_USER_UNIT : SERVICE_UNIT, unit);
    free(path);
    return is_unit;
}

/* The command's first words, which hold no key and outlast a change of flags. */
static char *pattern_for(const struct search *search, const char *command_line)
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
static const char *tee_target(const struct search *search, const struct listed_process *server)
{
    for (size_t i = 0; i < search->processes.count; i++) {
        const struct listed_process *other = &search->processes.items[i];
        if (other->group == server->group && text_equal(other->name, "tee") &&
            *other->output_identity)
            return other->output_path;
    }
    return NULL;
}

static bool has_server_above(const struct search *search, const struct listed_process *process)
{
    for (int depth = 0; depth < ANCESTORS_MAX; depth++) {
        if (!(process = process_list_find(&search->processes, process->parent)))
            break;
        if (!process_is_shell(process) && runs_engine(search, process))
            return true;
    }
    return false;
}

static void take_process(struct search *search, const struct listed_process *process)
{
    if (process_is_shell(process) || !runs_engine(search, process) ||
        has_server_above(search, process))
        return;
    for (size_t i = 0; i < search->container_count; i++) {
        if (strstr(process->cgroup, search->containers[i].id)) {
            if (!is_wrapped(search, &search->containers[i]))
                add(search, SERVICE_CONTAINER, search->containers[i].name);
            return;
        }
    }
    if (add_unit_of(search, process->cgroup) || wrapper_is_in(process->command_line))
        return;
    const char *log =
        *process->output_identity ? process->output_path : tee_target(search, process);
    struct service_spec *spec = log && *log == '/' && !text_ends_with(log, " (deleted)")
                                    ? add(search, SERVICE_LOG, log)
                                    : NULL;
    if (spec)
        spec->process = pattern_for(search, process->command_line);
}

static void take_container(struct search *search, char *line)
{
    struct container_row row = {.id = tokens_word(&line)};
    row.name = tokens_word(&line);
    row.command = line;
    for (char *quote = line; (quote = strchr(quote, '"'));)
        *quote = ' ';
    if (*row.id && *row.name != '-')
        *ARRAY_PUSH(search->containers, search->container_count) = row;
}

void candidates_find(char *text, const struct profiles *profiles, int64_t login_uid,
                     struct host_spec *found)
{
    struct search search = {.profiles = profiles, .login_uid = login_uid, .found = found};
    for (char *line; (line = tokens_line(&text));) {
        if (tokens_skip(&line, "unit "))
            take_unit(&search, line);
        else if (tokens_skip(&line, "said "))
            take_log_line(&search, line);
        else if (tokens_skip(&line, "instance "))
            take_instance(&search, line);
        else if (tokens_skip(&line, "container "))
            take_container(&search, line);
        else
            process_list_add(&search.processes, line);
    }
    for (size_t i = 0; i < search.container_count; i++)
        if (profiles_detect(profiles, search.containers[i].command) &&
            !is_wrapped(&search, &search.containers[i]))
            add(&search, SERVICE_CONTAINER, search.containers[i].name);
    for (size_t i = 0; i < search.processes.count; i++)
        take_process(&search, &search.processes.items[i]);
    free(search.processes.items);
    free(search.containers);
    strbuf_free(&search.templates);
    strbuf_free(&search.wrappers);
}
