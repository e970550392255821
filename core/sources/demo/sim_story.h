/* What happens on the nodes of a deployment as time passes. Sends nothing. */
#ifndef CW_SOURCES_DEMO_SIM_STORY_H
#define CW_SOURCES_DEMO_SIM_STORY_H
#include "core/sources/demo/sim.h"

/* Its nodes will start as its plan says. Their hosts are numbered from first_host. */
struct sim_deployment *story_new(const struct deployment_plan *plan, size_t first_host);
void story_free(struct sim_deployment *deployment);

void story_tick(struct sim_deployment *deployment, int64_t now_ms);

/* Plays the ticks before until_ms, but stops early once all serve: nothing changes then. */
void story_catch_up(struct sim_deployment *deployment, int64_t until_ms);

void story_control(struct sim_node *node, enum action_verb verb, int64_t now_ms);

enum work story_work(const struct sim_node *node, int gpu);
int story_vram_mib(const struct sim_node *node, int gpu);
int story_slowdown(const struct sim_node *node); /* 1 at its usual pace. */
int story_vram_target(const struct deployment_plan *plan, enum vram vram);
#endif
