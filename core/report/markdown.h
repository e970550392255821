/* Puts foreign text into Markdown so that it stays text: no markup, link, image or mention. */
#ifndef CW_REPORT_MARKDOWN_H
#define CW_REPORT_MARKDOWN_H
#include <stdbool.h>
#include <stdint.h>

#include "core/base/strbuf.h"

void markdown_text(struct strbuf *out, const char *text); /* On one line. Accepts NULL. */
void markdown_cell(struct strbuf *out, const char *text); /* With the bar that ends it. */
void markdown_block(struct strbuf *out, const char *lines);
void markdown_time(struct strbuf *out, int64_t wall_ms, bool with_date); /* In UTC. */
#endif
