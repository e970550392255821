#include <signal.h>
#include <stdio.h>

#include "core/base/format.h"
#include "core/base/mem.h"
#include "core/doctor/host_check.h"
#include "tui/cli/tty_prompter.h"
#include "tui/commands/commands.h"
#include "tui/commands/session.h"

static const int ending_signals[] = {SIGINT, SIGTERM};

struct round {
    struct host_check *checks;
    size_t count;
    size_t printed;
    size_t hosts_by_grade[GRADE_UNREACHABLE + 1];
    struct prompter prompter;
    uv_signal_t signals[COUNT_OF(ending_signals)];
    int caught_signal;
};

static void print_host(struct round *round, const struct host_check *check)
{
    static const char *const marks[] = {"ok", "note", "FAIL", "FAIL"};
    enum grade worst = GRADE_OK;
    printf("%s\n", check->host->name);
    for (size_t i = 0; i < check->count; i++) {
        const struct observation *seen = &check->observations[i];
        printf("  %-4s  %-10s  %s\n", marks[seen->grade], seen->step, seen->text);
        if (seen->fix)
            printf("%20sfix: %s\n", "", seen->fix);
        worst = seen->grade > worst ? seen->grade : worst;
    }
    putchar('\n');
    fflush(stdout);
    round->hosts_by_grade[worst]++;
}

/* In the order given, and not into the middle of a question. */
static void on_finished(void *context)
{
    struct round *round = context;
    while (round->printed < round->count && round->checks[round->printed].done &&
           !tty_prompter_is_asking(round->prompter))
        print_host(round, &round->checks[round->printed++]);
    if (round->printed == round->count)
        uv_stop(uv_default_loop());
}

static void on_signal(uv_signal_t *handle, int number)
{
    ((struct round *)handle->data)->caught_signal = number;
    uv_stop(handle->loop);
}

static void examine(struct round *round, const struct fleet_spec *fleet, const char *ssh_config)
{
    uv_loop_t *loop = uv_default_loop();
    round->prompter = tty_prompter_open(loop);
    struct transport *transport =
        transport_new(loop, &(struct transport_options){ssh_config, round->prompter});
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        uv_signal_init(loop, &round->signals[i]);
        round->signals[i].data = round;
        uv_signal_start(&round->signals[i], on_signal, ending_signals[i]);
    }
    round->count = fleet->host_count;
    round->checks = mem_alloc(round->count, sizeof *round->checks);
    for (size_t i = 0; i < round->count; i++)
        host_check_start(&round->checks[i], transport, &fleet->hosts[i], on_finished, round);

    uv_run(loop, UV_RUN_DEFAULT);

    for (size_t i = 0; i < round->count; i++)
        host_check_clear(&round->checks[i]);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        uv_close((uv_handle_t *)&round->signals[i], NULL);
    transport_close(transport);
    tty_prompter_close(round->prompter);
    session_end(NULL);
    free(round->checks);
}

enum exit_code command_doctor(const struct options *options, const struct profiles *profiles)
{
    (void)profiles;
    struct fleet_spec fleet;
    struct error error;
    if (!selection_resolve(&options->selection, &fleet, &error))
        return command_fail(EXIT_USAGE, "%s", error.text);
    if (!fleet.host_count)
        return command_fail(EXIT_USAGE, "no hosts to examine; name one, as in `coldwatch doctor "
                                        "gpu01`, or give a fleet file with -c");
    struct round round = {0};
    examine(&round, &fleet, options->ssh_config);
    fleet_spec_clear(&fleet);
    if (round.caught_signal) {
        signal(round.caught_signal, SIG_DFL);
        raise(round.caught_signal);
    }
    size_t failed = round.hosts_by_grade[GRADE_FAILED];
    size_t unreachable = round.hosts_by_grade[GRADE_UNREACHABLE];
    printf("%zu host%s: %zu can be watched, %zu only in part, %zu cannot be reached\n", round.count,
           format_plural((int64_t)round.count), round.count - failed - unreachable, failed,
           unreachable);
    return failed ? EXIT_CHECK : unreachable ? EXIT_UNREACHABLE : EXIT_DONE;
}
