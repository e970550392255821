/* A recording as a Markdown post-mortem. */
#ifndef CW_REPORT_REPORT_H
#define CW_REPORT_REPORT_H
#include "core/base/strbuf.h"
#include "core/engines/load/profiles.h"
#include "core/store/recording.h"

/* Plays the recording, which stands at its beginning, twice. */
void report_write(struct recording *recording, const struct profiles *profiles, struct strbuf *out);
#endif
