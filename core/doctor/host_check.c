#include "core/doctor/host_check.h"

#include <math.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/embedded.h"
#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/base/text.h"

enum { SCRIPT_DEADLINE_MS = 40000, MAX_OUTPUT_BYTES = 256 << 10, NOTABLE_SKEW_MS = 2000 };

/* For each line that examine.sh may print. {} stands for the line's text, USER for the login. */
static const struct wording {
    const char *step;
    const char *state;
    enum grade grade;
    const char *text;
    const char *fix;
} wordings[] = {
    {"shell", "ok", GRADE_OK, "sh runs as {}", NULL},
    {"shell", "lacks", GRADE_FAILED, "sh runs, but these are missing:{}",
     "install coreutils and an awk, or busybox"},
    {"journal", "ok", GRADE_OK, "readable", NULL},
    {"journal", "unused", GRADE_OK, "no systemd here, and no unit is listed", NULL},
    {"journal", "absent", GRADE_FAILED, "a unit is listed, but systemd does not run here",
     "list the service as a \"container\" or a \"log\", or reach its system with \"via\""},
    {"journal", "empty", GRADE_FAILED, "the journal holds nothing",
     "start systemd-journald, and check that Storage= is not none in journald.conf"},
    {"journal", "denied", GRADE_FAILED, "USER may not read the system journal",
     "as root there, run `usermod -aG systemd-journal USER`; or use --sudo"},
    {"service", "ok", GRADE_OK, "{}", NULL},
    {"service", "no-unit", GRADE_FAILED, "the unit {}",
     "check its name with `systemctl list-unit-files`, or let `coldwatch init HOST` find it"},
    {"service", "no-manager", GRADE_FAILED, "{}", "check that systemd and dbus run there"},
    {"service", "no-manager--user", GRADE_FAILED, "{}",
     "log in as the unit's owner, and run `loginctl enable-linger` for that user"},
    {"service", "no-container", GRADE_FAILED, "{}", "check its name with `docker ps -a`"},
    {"service", "container-denied", GRADE_FAILED, "{}",
     "as root there, run `usermod -aG docker USER`; or use --sudo"},
    {"service", "no-log", GRADE_NOTE, "{} does not exist yet, or its folder is closed to USER",
     "check the path; the file is followed once it appears"},
    {"service", "log-denied", GRADE_FAILED, "USER may not read {}",
     "make it readable, log in as its owner, or use --sudo"},
    {"restart", "root", GRADE_OK, "allowed, as root", NULL},
    {"restart", "polkit", GRADE_OK, "allowed by polkit", NULL},
    {"restart", "sudo", GRADE_NOTE, "USER may restart system units through sudo",
     "use --sudo, or \"sudo\": true in the fleet file"},
    {"restart", "denied", GRADE_NOTE,
     "USER may not restart system units, unless a polkit rule names the unit",
     "allow org.freedesktop.systemd1.manage-units in a polkit rule; or use --sudo, with "
     "`USER ALL=(root) NOPASSWD: /bin/sh` in sudoers"},
    {"gpus", "ok", GRADE_OK, "nvidia-smi sees {}", NULL},
    {"gpus", "amd", GRADE_OK, "AMD, read from sysfs", NULL},
    {"gpus", "none", GRADE_NOTE, "there is no nvidia-smi, and no GPU to be seen",
     "if the host has GPUs, install their driver, or pass them into its container"},
    {"gpus", "no-tool", GRADE_FAILED, "the NVIDIA driver is loaded, but nvidia-smi is missing",
     "install the driver's utilities, or put nvidia-smi on PATH"},
    {"gpus", "hangs", GRADE_FAILED, "nvidia-smi gave no answer within 10s",
     "look for an Xid in `journalctl -k`; a hung GPU needs a reset or a reboot"},
    {"gpus", "broken", GRADE_FAILED, "nvidia-smi says: {}",
     "after a driver update, reboot; else look for an Xid in `journalctl -k`"},
};

static char *fill_in(const struct host_check *host_check, const char *form, const char *detail)
{
    struct strbuf text = {0};
    for (; *form; form++) {
        if (text_starts_with(form, "{}")) {
            text_clean(&text, detail, strlen(detail));
            form += strlen("{}") - 1;
        } else if (text_starts_with(form, "USER") && host_check->login) {
            text_clean(&text, host_check->login, strlen(host_check->login));
            form += strlen("USER") - 1;
        } else {
            strbuf_putc(&text, *form);
        }
    }
    return strbuf_take(&text);
}

static void observe(struct host_check *host_check, const struct wording *wording,
                    const char *detail)
{
    *ARRAY_PUSH(host_check->observations, host_check->count) = (struct observation){
        wording->step, wording->grade, fill_in(host_check, wording->text, detail),
        wording->fix ? fill_in(host_check, wording->fix, detail) : NULL};
}

static void observe_plainly(struct host_check *host_check, const char *step, enum grade grade,
                            const char *text)
{
    observe(host_check, &(struct wording){step, .grade = grade, .text = "{}"}, text);
}

static void observe_clock(struct host_check *host_check, const char *seconds)
{
    double skew_ms = strtod(seconds, NULL) * 1000 - (double)host_check->first_output_wall_ms;
    if (!(fabs(skew_ms) >= NOTABLE_SKEW_MS && fabs(skew_ms) < 1e15)) {
        observe_plainly(host_check, "clock", GRADE_OK, "within 2s of this machine's");
        return;
    }
    struct wording wording = {
        "clock", .grade = GRADE_NOTE,
        skew_ms > 0 ? "{} ahead of this machine's" : "{} behind this machine's",
        "run `timedatectl set-ntp true` on the one that is wrong; coldwatch corrects for the skew"};
    observe(host_check, &wording, format_span((int64_t)fabs(skew_ms)).text);
}

static void read_output(struct host_check *host_check)
{
    const char *clock = NULL;
    char *rest = host_check->output.data;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *step = strsep(&line, "\t");
        const char *state = strsep(&line, "\t");
        if (!line)
            continue;
        for (size_t length = strlen(line); length && line[length - 1] == ' ';)
            line[--length] = '\0';
        if (text_equal(step, "clock"))
            clock = line;
        if (text_equal(step, "shell") && text_equal(state, "ok"))
            mem_set_string(&host_check->login, line);
        for (size_t i = 0; i < COUNT_OF(wordings); i++)
            if (text_equal(wordings[i].step, step) && text_equal(wordings[i].state, state))
                observe(host_check, &wordings[i], line);
    }
    if (clock)
        observe_clock(host_check, clock);
}

static void finish(struct host_check *host_check)
{
    link_close(host_check->link);
    host_check->link = NULL;
    host_check->done = true;
    host_check->finished(host_check->context);
}

static void on_output(void *context, const char *bytes, size_t length)
{
    struct host_check *host_check = context;
    if (!host_check->output.length)
        host_check->first_output_wall_ms = clock_wall_ms();
    if (host_check->output.length < MAX_OUTPUT_BYTES)
        strbuf_add(&host_check->output, bytes, length);
}

static void on_script_done(void *context, const struct command_result *result)
{
    struct host_check *host_check = context;
    bool ran = host_check->output.length > 0;
    read_output(host_check);
    if (!ran)
        observe_plainly(host_check, "shell", GRADE_UNREACHABLE, result->errors);
    else if (result->end != COMMAND_EXITED)
        observe(host_check,
                &(struct wording){"rest", .grade = GRADE_FAILED, "the checks broke off: {}",
                                  "look for a hung systemctl, docker or nvidia-smi there"},
                result->errors);
    finish(host_check);
}

static void run_script(struct host_check *host_check)
{
    const struct host_spec *host = host_check->host;
    bool has_unit = false;
    for (size_t i = 0; i < host->service_count; i++)
        has_unit |= host->services[i].kind == SERVICE_UNIT;
    struct strbuf script = {0};
    strbuf_printf(&script, "%sexamine_shell\n", embedded_text("host_check.sh"));
    if (has_unit || host->discover)
        strbuf_printf(&script, "examine_journal %d\n", has_unit);
    for (size_t i = 0; i < host->service_count; i++) {
        strbuf_printf(&script, "examine_%s ", service_kind_names[host->services[i].kind]);
        strbuf_shell_word(&script, host->services[i].source);
        strbuf_putc(&script, '\n');
    }
    if (has_unit || host->discover)
        strbuf_puts(&script, "examine_right_to_restart\n");
    strbuf_puts(&script, "examine_gpus\n");
    link_run(host_check->link, &(struct command_request){script.data, false, SCRIPT_DEADLINE_MS,
                                                         on_output, on_script_done, host_check});
    strbuf_free(&script);
}

/* The steps before the one that failed have worked. Behind a bastion, its failure is all we know.
 */
static void observe_link(struct host_check *host_check, const struct link_status *status)
{
    static const struct wording steps[] = {
        [LINK_FAILURE_CONFIG] = {"config", .text = "{}"},
        [LINK_FAILURE_NAME] = {"name", .text = "resolves"},
        [LINK_FAILURE_CONNECT] = {"connection", .text = "sshd answers"},
        [LINK_FAILURE_HOST_KEY] = {"host key", .text = "known"},
        [LINK_FAILURE_LOGIN] = {"login", .text = "accepted"},
    };
    const char *description = link_describe(host_check->link);
    bool down = status->state == LINK_DOWN;
    bool indirect = description && strstr(description, " via ");
    bool only_config = text_equal(host_check->host->address, "local") ||
                       (down && indirect &&
                        (status->failure == LINK_FAILURE_CONNECT ||
                         text_starts_with(status->error, "at the jump host")));
    enum link_failure failed =
        status->failure > LINK_FAILURE_LOGIN ? LINK_FAILURE_CONNECT : status->failure;
    for (enum link_failure step = LINK_FAILURE_CONFIG; step <= LINK_FAILURE_LOGIN; step++) {
        if (down && step == failed) {
            observe_plainly(host_check, steps[step].step, GRADE_UNREACHABLE, status->error);
            return;
        }
        if (description && (step == LINK_FAILURE_CONFIG || !only_config))
            observe(host_check, &steps[step], description);
    }
}

static void on_link(void *context, const struct link_status *status)
{
    struct host_check *host_check = context;
    if (host_check->count) /* It was up: the script will say that it broke off. */
        return;
    observe_link(host_check, status);
    if (status->state == LINK_UP)
        run_script(host_check);
    else
        finish(host_check);
}

void host_check_start(struct host_check *host_check, struct transport *transport,
                      const struct host_spec *host, void (*finished)(void *context), void *context)
{
    *host_check = (struct host_check){host, .finished = finished, .context = context};
    host_check->link = link_open(transport, host, on_link, host_check);
}

void host_check_clear(struct host_check *host_check)
{
    if (host_check->link)
        link_close(host_check->link);
    for (size_t i = 0; i < host_check->count; i++) {
        free(host_check->observations[i].text);
        free(host_check->observations[i].fix);
    }
    free(host_check->observations);
    free(host_check->login);
    strbuf_free(&host_check->output);
}
