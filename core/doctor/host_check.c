#include "core/doctor/host_check.h"

#include <math.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/embedded.h"
#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/remote.h"
#include "core/kinds/manager.h"

enum { SCRIPT_DEADLINE_MS = 40000, MAX_OUTPUT_BYTES = 256 << 10, NOTABLE_SKEW_MS = 2000 };

struct remark {
    const char *step;
    enum grade grade;
    const char *text;
    const char *fix;
};

static char *clean(const char *text)
{
    struct strbuf cleaned = {0};
    text_clean(&cleaned, text, strlen(text));
    return strbuf_take(&cleaned);
}

static void observe(struct host_check *check, struct remark said)
{
    *ARRAY_PUSH(check->observations, check->count) =
        (struct observation){clean(said.step), said.grade, clean(said.text),
                             said.fix && *said.fix ? clean(said.fix) : NULL};
}

static void observe_plainly(struct host_check *check, const char *step, enum grade grade,
                            const char *text)
{
    observe(check, (struct remark){step, grade, text, NULL});
}

static void observe_clock(struct host_check *check, const char *seconds)
{
    double skew_ms = strtod(seconds, NULL) * 1000 - (double)check->first_output_wall_ms;
    if (!(fabs(skew_ms) >= NOTABLE_SKEW_MS && fabs(skew_ms) < 1e15)) {
        observe_plainly(check, "clock", GRADE_OK, "within 2s of this machine's");
        return;
    }
    char *text = mem_printf("%s %s this machine's", format_span((int64_t)fabs(skew_ms)).text,
                            skew_ms > 0 ? "ahead of" : "behind");
    observe(check, (struct remark){"clock", GRADE_NOTE, text,
                                   "run `timedatectl set-ntp true` on the one that is wrong; "
                                   "coldwatch corrects for the skew"});
    free(text);
}

static void read_output(struct host_check *check)
{
    const char *clock = NULL;
    char *rest = check->output.data;
    for (char *line; (line = strsep(&rest, "\n"));) {
        static const char *const grades[] = {"ok", "note", "failed", "unreachable"};
        const char *step = strsep(&line, "\t");
        const char *state = strsep(&line, "\t");
        char *text = strsep(&line, "\t");
        if (!line)
            continue;
        for (size_t length = strlen(text); length && text[length - 1] == ' ';)
            text[--length] = '\0';
        int grade = text_index(state, grades, COUNT_OF(grades));
        if (text_equal(step, "clock"))
            clock = text;
        else if (grade >= 0)
            observe(check, (struct remark){step, (enum grade)grade, text, line});
    }
    if (clock)
        observe_clock(check, clock);
}

static void finish(struct host_check *check)
{
    link_close(check->link);
    check->link = NULL;
    check->done = true;
    check->finished(check->context);
}

static void on_output(void *context, const char *bytes, size_t length)
{
    struct host_check *check = context;
    if (!check->output.length)
        check->first_output_wall_ms = clock_wall_ms();
    if (check->output.length < MAX_OUTPUT_BYTES)
        strbuf_add(&check->output, bytes, length);
}

static void on_script_done(void *context, const struct command_result *result)
{
    struct host_check *check = context;
    bool ran = check->output.length > 0;
    read_output(check);
    char *why = mem_printf("the checks broke off: %s", result->errors);
    if (!ran)
        observe_plainly(check, "shell", GRADE_UNREACHABLE, result->errors);
    else if (result->end != COMMAND_EXITED)
        observe(check, (struct remark){"rest", GRADE_FAILED, why,
                                       "look for a hung systemctl, docker or nvidia-smi there"});
    free(why);
    finish(check);
}

static void add_host_checks(const struct host_spec *host, struct strbuf *script)
{
    strbuf_puts(script, "examine_shell\n");
    for (enum service_kind kind = 0; kind < SERVICE_KIND_COUNT; kind++) {
        const struct manager *manager = manager_of(kind);
        struct strbuf sources = {0};
        for (size_t i = 0; i < host->service_count; i++)
            if (host->services[i].kind == kind)
                remote_word(&sources, host->services[i].source);
        bool is_cluster = manager->scheduler && manager->scheduler->open;
        if (manager->doctor_script && !is_cluster && (sources.length || host->discover))
            strbuf_printf(script, "%sexamine_%s%s\n", embedded_text(manager->doctor_script),
                          service_kind_names[kind], strbuf_text(&sources));
        strbuf_free(&sources);
    }
    strbuf_puts(script, "examine_gpus\n");
}

static void add_cluster_checks(const struct host_spec *host, struct strbuf *script)
{
    for (const struct service_spec *spec = host->services;
         spec < host->services + host->service_count; spec++) {
        const struct manager *manager = manager_of(spec->kind);
        manager->scheduler->set_doctor_variables(host, spec, script);
        strbuf_printf(script, "%sexamine_%s\n", embedded_text(manager->doctor_script),
                      service_kind_names[spec->kind]);
    }
}

static void run_script(struct host_check *check)
{
    struct strbuf script = {0};
    strbuf_puts(&script, embedded_text("host_check.sh"));
    (check->host->is_cluster ? add_cluster_checks : add_host_checks)(check->host, &script);
    link_run(check->link, &(struct command_request){script.data, false, SCRIPT_DEADLINE_MS,
                                                    on_output, on_script_done, check});
    strbuf_free(&script);
}

/* The steps before the failed one have worked. Behind a bastion, the failure is all we know. */
static void observe_link(struct host_check *check, const struct link_status *status)
{
    static const struct remark steps[] = {
        [LINK_FAILURE_CONFIG] = {"config", .text = NULL},
        [LINK_FAILURE_NAME] = {"name", .text = "resolves"},
        [LINK_FAILURE_CONNECT] = {"connection", .text = "sshd answers"},
        [LINK_FAILURE_HOST_KEY] = {"host key", .text = "known"},
        [LINK_FAILURE_LOGIN] = {"login", .text = "accepted"},
    };
    const char *description = link_describe(check->link);
    bool down = status->state == LINK_DOWN;
    bool indirect = description && strstr(description, " via ");
    bool only_config = text_equal(check->host->address, "local") ||
                       (down && indirect &&
                        (status->failure == LINK_FAILURE_CONNECT ||
                         text_starts_with(status->error, "at the jump host")));
    enum link_failure failed =
        status->failure > LINK_FAILURE_LOGIN ? LINK_FAILURE_CONNECT : status->failure;
    for (enum link_failure step = LINK_FAILURE_CONFIG; step <= LINK_FAILURE_LOGIN; step++) {
        if (down && step == failed) {
            observe_plainly(check, steps[step].step, GRADE_UNREACHABLE, status->error);
            return;
        }
        if (description && (step == LINK_FAILURE_CONFIG || !only_config))
            observe_plainly(check, steps[step].step, GRADE_OK,
                            steps[step].text ? steps[step].text : description);
    }
}

static void on_link(void *context, const struct link_status *status)
{
    struct host_check *check = context;
    if (check->count) /* It was up: the script will say that it broke off. */
        return;
    observe_link(check, status);
    if (status->state == LINK_UP)
        run_script(check);
    else
        finish(check);
}

void host_check_start(struct host_check *check, struct transport *transport,
                      const struct host_spec *host, void (*finished)(void *context), void *context)
{
    *check = (struct host_check){host, .finished = finished, .context = context};
    check->link = link_open(transport, host, on_link, check);
}

void host_check_clear(struct host_check *check)
{
    if (check->link)
        link_close(check->link);
    for (size_t i = 0; i < check->count; i++) {
        free(check->observations[i].step);
        free(check->observations[i].text);
        free(check->observations[i].fix);
    }
    free(check->observations);
    strbuf_free(&check->output);
}
