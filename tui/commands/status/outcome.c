#include "tui/commands/status/outcome.h"

enum exit_code outcome_of_state(const struct service_status *status)
{
    switch (status->state) {
    case STATE_FAILED: /* Its cause is worth the few seconds that its log is behind. */
        return status->service->is_log_behind && !status->settled ? EXIT_DONE : EXIT_FAILED;
    case STATE_UNHEALTHY:
        return EXIT_FAILED;
    case STATE_STUCK:
        return EXIT_STUCK;
    default:
        return EXIT_DONE;
    }
}

enum exit_code outcome_of_checks(const struct service_status *status)
{
    for (size_t i = 0; i < status->check_count; i++)
        if (status->checks[i].status != CHECK_PASS)
            return EXIT_CHECK;
    return EXIT_DONE;
}

enum exit_code outcome_merge(enum exit_code a, enum exit_code b)
{
    return a == EXIT_DONE || (b != EXIT_DONE && b < a) ? b : a;
}
