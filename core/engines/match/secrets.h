/* Masks keys, tokens and passwords in log lines, command lines and environments. */
#ifndef CW_ENGINES_MATCH_SECRETS_H
#define CW_ENGINES_MATCH_SECRETS_H
#include "core/base/strbuf.h"
#include "core/engines/load/profiles.h"

/* One per stream, starting as {0}: some engines print a key on the line after its name. */
struct secrets_state {
    bool value_follows;
    bool follows_gap; /* Set it where the line before the next was not seen. */
};

/* Masks a clean line in place. state may be NULL for text that stands alone. */
void secrets_mask(const struct profiles *profiles, struct secrets_state *state,
                  struct strbuf *line);

/* Makes foreign text fit to be shown: cleaned and masked, in one line. The caller frees it. */
char *secrets_safe_text(const struct profiles *profiles, const char *text);
#endif
