#include "core/collect/details.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/host/process_list.h"
#include "core/collect/host/wrapper.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/engines/settings/ray_node.h"

enum { TRIES_MAX = 10, PAUSE_MAX_TICKS = 64, SETTLED_RUN_MS = 600000, LINUX_O_APPEND = 02000 };

struct details {
    struct watched_service *service;
    struct shell_job job;
    uint64_t run_serial; /* All below is about this run. */
    bool has_answer;
    int tries;
    int64_t due_tick;
    struct run_output output;
    char *wrapper;
};

struct details *details_new(struct watched_service *service)
{
    struct details *details = mem_alloc(1, sizeof *details);
    details->service = service;
    details->output.written_bytes = UNKNOWN;
    return details;
}

void details_free(struct details *details)
{
    if (!details)
        return;
    mux_stop(&details->service->host->mux, &details->job);
    free(details->output.path);
    free(details->wrapper);
    free(details);
}

static bool is_current(const struct details *details)
{
    return details->run_serial == details->service->run_serial;
}

static bool can_be_read(const struct watched_service *service)
{
    return service_has_processes(service) && service->scopes[SCOPE_OWN].kind;
}

bool details_are_known(const struct details *details)
{
    const struct watched_service *service = details->service;
    if (parts_are_placing(&service->parts))
        return false;
    return !can_be_read(service) ||
           (is_current(details) && (details->has_answer || job_hangs(&details->job, 3)));
}

const struct run_output *details_output(const struct details *details)
{
    static const struct run_output unseen = {.written_bytes = UNKNOWN};
    return is_current(details) ? &details->output : &unseen;
}

const char *details_wrapper(const struct details *details)
{
    return is_current(details) ? details->wrapper : NULL;
}

/* Of equals the oldest wins: workers repeat their parent's command line or retitle themselves. */
static const struct listed_process *find_server(const struct details *details,
                                                const struct process_list *list, int *merit)
{
    const struct watched_service *service = details->service;
    const struct listed_process *best = NULL;
    *merit = 0;
    for (const struct listed_process *process = list->items; process < list->items + list->count;
         process++) {
        bool is_engine = !process_is_onlooker(process) &&
                         profiles_detect(service->host->profiles, process->command_line);
        int own_merit = is_engine
                            ? 3 - (process_is_shell(process) || text_equal(process->name, "srun"))
                            : process->pid == service->state.main_pid;
        if (own_merit > *merit ||
            (best && own_merit == *merit && process->start_ticks < best->start_ticks)) {
            best = process;
            *merit = own_merit;
        }
    }
    return best;
}

/* Only for its command line, since its output is not the service's log. Ray's daemon knows its
 * head's address, where `ray start` may have been given a name. */
static const struct listed_process *find_ray_node(const struct process_list *list)
{
    const struct listed_process *found = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const struct listed_process *process = &list->items[i];
        struct ray_node node;
        if (!process_is_shell(process) && !process_is_onlooker(process) &&
            ray_node_parse(process->command_line, &node) && (!found || node.is_raylet))
            found = process;
    }
    return found;
}

static bool is_expected(const struct service_spec *spec, const char *assignment)
{
    for (size_t i = 0; i < spec->expect_count; i++) {
        const char *name = expectation_variable(spec->expect[i].key);
        if (name && text_starts_with(assignment, name) && assignment[strlen(name)] == '=')
            return true;
    }
    return false;
}

static bool has_variable(const struct strbuf *environment, const char *name, size_t length)
{
    for (const char *line = strbuf_text(environment); *line; line = strchr(line, '\n') + 1)
        if (strncmp(line, name, length) == 0 && strchr("=\n", line[length]))
            return true;
    return false;
}

static void add_variable(struct strbuf *environment, const struct service_spec *spec,
                         const char *assignment)
{
    if (!has_variable(environment, assignment, strcspn(assignment, "=")) &&
        (variable_is_relevant(assignment) || is_expected(spec, assignment)))
        strbuf_printf(environment, "%s\n", assignment);
}

static void add_unset_variables(struct strbuf *environment, const struct service_spec *spec)
{
    for (size_t i = 0; i < spec->expect_count; i++) {
        const char *name = expectation_variable(spec->expect[i].key);
        if (name && !has_variable(environment, name, strlen(name)))
            strbuf_printf(environment, "%s\n", name);
    }
}

static void set_output(struct details *details, const struct listed_process *server)
{
    struct run_output *output = &details->output;
    mem_set_string(&output->path, *server->output_identity ? server->output_path : NULL);
    text_copy(output->identity, sizeof output->identity, server->output_identity);
    output->is_from_script = process_is_shell(server);
    output->seen_ms = details->job.started_ms;
}

static void read_facts(struct details *details, char *line, const struct listed_process *server,
                       struct strbuf *environment, struct strbuf *mounts)
{
    struct run_output *output = &details->output;
    if (tokens_skip(&line, "variable ")) {
        add_variable(environment, &details->service->spec, line);
    } else if (tokens_skip(&line, "mount ")) {
        strbuf_printf(mounts, "%s\n", line);
    } else if (tokens_skip(&line, "flags ")) {
        if (server && tokens_next_number(&line) == server->pid)
            output->appends = strtoul(line, NULL, 8) & LINUX_O_APPEND ? TRI_YES : TRI_NO;
    } else if (tokens_skip(&line, "written ")) {
        tokens_word(&line);
        int64_t bytes = tokens_number(line);
        if (bytes >= 0 && output->written_bytes < INT64_MAX / 2)
            output->written_bytes =
                bytes + (is_known(output->written_bytes) ? output->written_bytes : 0);
    }
}

static void take_details(void *context, char *text, int status)
{
    struct details *details = context;
    struct watched_service *service = details->service;
    if (!is_current(details) || (status != 0 && details->tries == 1))
        return;
    details->has_answer = true;
    struct process_list list = {0};
    char *line;
    while ((line = tokens_line(&text)) && process_list_add(&list, line))
        continue;
    for (size_t i = 0; i < list.count && !details->wrapper; i++)
        if (!process_is_shell(&list.items[i]) && wrapper_is_in(list.items[i].command_line))
            details->wrapper = mem_strdup(list.items[i].command_line);

    int merit;
    const struct listed_process *server = find_server(details, &list, &merit);
    struct strbuf environment = {0}, mounts = {0};
    details->output.written_bytes = UNKNOWN;
    for (; line; line = tokens_line(&text))
        read_facts(details, line, server, &environment, &mounts);
    add_unset_variables(&environment, &service->spec);
    if (mounts.length)
        service_set_mounts(service, mounts.data);
    strbuf_free(&mounts);
    /* Between fork and exec, systemd's child goes by a name in brackets. */
    if (server && *server->command_line && *server->command_line != '(') {
        set_output(details, server);
        bool is_better = merit > 1 || !service->state.command_line ||
                         !profiles_detect(service->host->profiles, service->state.command_line);
        bool is_readable = is_known(details->output.written_bytes) && !details->wrapper;
        const struct listed_process *ray_node = merit > 1 ? NULL : find_ray_node(&list);
        service_describe(service, is_better ? (ray_node ? ray_node : server)->command_line : NULL,
                         is_readable ? strbuf_text(&environment) : NULL);
    }
    if (merit == 3 ||
        span_between(service->state.started_ms, host_now(service->host)) > SETTLED_RUN_MS)
        details->tries = TRIES_MAX;
    strbuf_free(&environment);
    free(list.items);
}

void details_advance(struct details *details)
{
    static const struct job_handlers handlers = {.done = take_details};
    struct watched_service *service = details->service;
    struct watched_host *host = service->host;
    if (!is_current(details)) {
        mux_stop(&host->mux, &details->job);
        free(details->output.path);
        free(details->wrapper);
        *details = (struct details){
            .service = service, .run_serial = service->run_serial, .output.written_bytes = UNKNOWN};
    }
    bool is_due =
        !details->has_answer || (details->tries < TRIES_MAX && host->tick >= details->due_tick);
    if (!is_due || job_runs(&details->job) || !service->is_state_sent || !can_be_read(service))
        return;
    details->due_tick = host->tick + (details->tries < 6 ? 1 << details->tries : PAUSE_MAX_TICKS);
    details->tries++;
    struct strbuf want = {0};
    strbuf_puts(&want, "details");
    for (size_t i = 0; i < service->spec.expect_count; i++)
        if (expectation_variable(service->spec.expect[i].key))
            strbuf_printf(&want, ":%s", expectation_variable(service->spec.expect[i].key));
    struct strbuf *request = mux_job(&host->mux, &details->job, &handlers, details, "trees");
    remote_word(request, want.data);
    service_add_scopes(service, request);
    strbuf_free(&want);
}
