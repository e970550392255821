/* A simulated fleet, whose raw log and nvidia-smi text goes through the real parsers. */
#ifndef CW_SOURCES_DEMO_DEMO_H
#define CW_SOURCES_DEMO_DEMO_H
#include "core/watch/source.h"

enum { DEMO_HOSTS_MAX = 10000 };

struct demo_options {
    size_t hosts;         /* 0: as many as the scenario has. Healthy ones make up the rest. */
    double speed;         /* 0: real time. */
    const char *scenario; /* NULL: the first. */
};

source_open_fn demo_open; /* Takes a struct demo_options. */

size_t demo_scenario_count(void);
const char *demo_scenario_name(size_t index);
const char *demo_scenario_summary(size_t index); /* One line, for --help. */

/* The same fleet without a loop or a clock: equal options give equal events. It opens in the middle
 * of its story, at time 0; what led up to that has negative times. */
struct simulation;

/* Sends nothing yet. wall_ms is the wall clock at time 0. Borrows profiles. */
struct simulation *simulation_new(const struct demo_options *options,
                                  const struct profiles *profiles, int64_t wall_ms,
                                  struct event_sink sink, struct error *error);
void simulation_free(struct simulation *simulation); /* Accepts NULL. */

/* Sends every event up to and including that time. */
void simulation_advance(struct simulation *simulation, int64_t to_ms);
/* The same in small parts: sends those of one deployment at one moment. False if none are left. */
bool simulation_step(struct simulation *simulation, int64_t to_ms);

/* Takes effect as time advances. Fails if the host cannot be reached. */
bool simulation_control(struct simulation *simulation, struct service_id id, enum action_verb verb,
                        struct error *error);
#endif
