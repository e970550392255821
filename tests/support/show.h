/* A scenario of the demo, played into the real model and judge, and into a recording if asked. */
#ifndef CW_TESTS_SUPPORT_SHOW_H
#define CW_TESTS_SUPPORT_SHOW_H
#include "core/sources/demo/demo.h"
#include "core/store/recorder.h"

#define SHOW_WALL_MS INT64_C(1780315200000) /* Noon UTC, 1 June 2026. */

struct show {
    struct simulation *simulation;
    struct fleet *fleet;
    struct judgement *judgement; /* As of the last show_play. */
    struct judgement *told;      /* If set, it is told of each event. */
    struct recorder *recorder;
    int64_t last_event_ms;
};

const struct profiles *show_profiles(void); /* The built-in ones, loaded once. */

/* hosts may be 0, and record_path NULL. */
struct show *show_open(const char *scenario, size_t hosts, const char *record_path);
void show_close(struct show *show);

const struct judgement *show_play(struct show *show, int64_t to_s);
void show_control_all(struct show *show, enum action_verb verb);
const struct service_status *show_service(const struct show *show, const char *host);

/* Every state in the order of hosts, with spaces between; then each verdict of trouble on a line
 * of its own, as "state [culprits] text". The caller frees it. */
char *show_describe(const struct judgement *judgement);
#endif
