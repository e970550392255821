/* The top of the screen: the fleet in figures, and the verdicts in words. */
#ifndef CW_VIEWS_HEADER_H
#define CW_VIEWS_HEADER_H
#include "tui/views/view.h"

void header_draw(struct watch *watch, const struct frame *frame, struct pen pen);

/* Always as many for one size of screen, so that nothing below moves. */
int header_verdict_rows(int screen_rows);
void header_draw_verdicts(const struct frame *frame, struct rect area);

void header_title(const struct judgement *judgement, struct strbuf *out); /* For the terminal. */
struct figure header_clock(int64_t wall_ms);                              /* 12:04:31 */
#endif
