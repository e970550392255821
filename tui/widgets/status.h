/* How a service's status is written, the same in every view. */
#ifndef CW_WIDGETS_STATUS_H
#define CW_WIDGETS_STATUS_H
#include "core/base/format.h"
#include "core/judge/judge.h"
#include "tui/draw/pen.h"

enum { STATUS_BADGE_COLUMNS = 11 };

unsigned state_style(enum state state);
const char *state_glyph(enum state state);
struct figure state_badge(enum state state); /* "✔ READY" */

unsigned check_style(enum check_status status);
const char *check_glyph(enum check_status status);

bool status_is_serving(const struct service_status *status);
bool status_has_track(const struct service_status *status);
bool status_has_facts(const struct service_status *status); /* For status_draw_facts. */

/* How badly it needs the user; above 0 only if status_is_problem or it is not at rest. */
int status_urgency(const struct host_status *host, const struct service_status *status);

/* For these two and status_urgency, status is NULL for a host that has no service. */
bool status_is_problem(const struct host_status *host, const struct service_status *status);
const char *status_of_bare_host(const struct host_status *host);

/* The action on it that is under way or has just failed, or NULL. */
const struct action_record *status_action(const struct service_status *status, int64_t now_ms);

/* The deployment of several replicas that it is in, or NULL. */
const struct deployment *status_deployment(const struct service_status *status);
/* What follows the @ of the target that chooses its deployment, or else its group; or NULL. */
const char *status_label(const struct service_status *status);
void role_describe_totals(const struct role_status *role,
                          struct strbuf *out); /* "960 tok/s, 3 queued" */

/* Its value, with separators if it is a large count. `room` may hold the result. */
const char *setting_shown(const struct setting *setting, struct figure *room);
/* "Qwen3-8B :8000", or as much of that as is known; "" if none is. The caller frees it. */
char *status_model_and_port(const struct service_status *status);

void status_draw_name(struct pen *pen, const struct service_status *status);  /* host/service */
void status_draw_state(struct pen *pen, const struct service_status *status); /* At the right. */
void status_draw_track(struct pen *pen, const struct service_status *status, bool joined);
void status_draw_phase(struct pen *pen, const struct service_status *status); /* And time left. */
void status_draw_serving(struct pen *pen, const struct service_status *status);
void status_draw_facts(struct pen pen, const struct service_status *status); /* With checks. */
void status_draw_failed_check(struct pen *pen, const struct check *check);
void status_draw_action(struct pen *pen, const struct action_record *action);
#endif
