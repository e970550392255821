/* The state and the runs of one systemd unit, from two sources that race: `systemctl show` is
 * exact, and the journal is in order. So the journal begins each run, just before that run's first
 * line, and what systemctl says of a new or ended run waits briefly for the journal to get there.
 */
#ifndef CW_KINDS_SYSTEMD_UNIT_SOURCE_H
#define CW_KINDS_SYSTEMD_UNIT_SOURCE_H
#include "core/collect/line_pipeline.h"
#include "core/collect/watched_service.h"
#include "core/kinds/systemd/journal_entry.h"
#include "core/kinds/systemd/unit_show.h"

enum { FORMER_RUNS = 8, RUN_ID_SIZE = 64 };

/* What the manager has said since a process ended. journald files that ahead of the output that is
 * still in its socket, so it is held back until that has come. */
struct exit_lines {
    struct exit_line {
        char *text;
        struct journal_stamp stamp;
    } * items;
    size_t count;
    int64_t heard_ms; /* When the first of them, or a line of the unit's own after it, came. */
};

struct unit_source {
    struct watched_service *service;

    struct unit_show shown;
    bool is_shown;   /* This and the next: since the link came up. */
    bool is_missing; /* It cannot be shown, so its journal is not read. */
    bool is_held;    /* `shown` has not been reported yet. */
    int64_t asked_ms;
    int64_t held_ms;
    int64_t edited_wall_ms;
    int64_t edited_at_start_ms; /* What that was when the current run was first shown. */
    uint64_t shown_serial;

    char former_runs[FORMER_RUNS][RUN_ID_SIZE];
    int64_t begun_ms;         /* When the journal last began a run. */
    int64_t manager_us;       /* The time of the manager's last line. */
    struct unit_state ending; /* How the current run ended, as far as those lines tell. */
    char ending_result[32];

    bool has_backlog;    /* The journal has been read up to `last`. */
    bool is_current;     /* And that was since the link came up. */
    bool has_lines;      /* Of the current run. */
    bool has_skipped;    /* Entries were left out before the next one. */
    bool has_lost_track; /* It is attached anew, and the backlog has not yet met `last`. */
    struct journal_stamp last;
    struct line_pipeline pipeline;
    struct exit_lines exit_lines;

    struct shell_job output_job;
    bool knows_output;
};

void unit_source_add(struct watched_service *service);
struct unit_source *unit_of(const struct watched_service *service); /* Or NULL. */

/* Takes over *show, which was asked for at asked_ms. */
void unit_source_take_show(struct unit_source *unit, struct unit_show *show, int64_t asked_ms,
                           int64_t edited_wall_ms);
void unit_source_take_failure(struct unit_source *unit, const char *problem);

/* For unit_lines.c: begins the run of an entry if it is a new one, and gives its id. NULL if the
 * entry belongs to no run that is known. */
const char *unit_source_place(struct unit_source *unit, const char *run_id, int64_t written_ms);

const char *unit_source_scope(const struct unit_source *unit); /* "system" or "user" */
#endif
