/* What `systemctl show` prints of one unit. */
#ifndef CW_KINDS_SYSTEMD_UNIT_SHOW_H
#define CW_KINDS_SYSTEMD_UNIT_SHOW_H
#include "core/event/service_events.h"

/* Strings are raw and never NULL. Times are the host's monotonic microseconds, 0 or less if unset.
 */
struct unit_show {
    char *text; /* The const strings point into this. NULL until something is parsed. */
    const char *id;
    const char *load_state;
    const char *result;
    const char *run_id;
    const char *cgroup;
    const char *command_line;
    char *files;       /* The unit file and its drop-ins, with spaces between. */
    char *environment; /* NAME=VALUE lines, of those that matter. */
    enum unit_activity activity;
    bool has_run_ids;  /* Before 232, systemd had none. */
    bool is_preparing; /* Its ExecStartPre runs, and the ExecMain figures are the last run's. */
    bool logs_to_file;
    bool needs_reload;
    bool is_transient; /* As from systemd-run. */
    int64_t main_pid;
    int64_t restarts;
    int64_t exit_status;
    int64_t exit_signal;
    int64_t started_us;
    int64_t ended_us;
    int64_t changed_us;
};

/* Replaces *show with the next block of text, up to an empty line. False if that is no unit. */
bool unit_show_parse(const char **text, struct unit_show *show);
void unit_show_clear(struct unit_show *show);

/* When one of its files was last edited, by "Edited=SECONDS PATH" lines in text; or UNKNOWN. */
int64_t unit_show_edited_wall_ms(const struct unit_show *show, const char *text);
#endif
