/* A canvas as a test reads it. */
#ifndef CW_TESTS_SUPPORT_CANVAS_TEXT_H
#define CW_TESTS_SUPPORT_CANVAS_TEXT_H
#include "core/base/strbuf.h"
#include "tui/draw/canvas.h"

void canvas_text(const struct canvas *canvas, struct strbuf *out); /* No trailing spaces. */
#endif
