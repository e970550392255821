#include "core/sources/saved/envelope.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/unknown.h"
#include "core/engines/match/stamp.h"

#define CLOCK "\\d\\d:\\d\\d:\\d\\d(?:[.,]\\d+)?"
#define DATE "\\d{4}-\\d\\d-\\d\\d"
/* In any locale: Nov, févr., 11月, or Thg 2. */
#define MONTH " ?[^\\s[(]{3,24}+(?: +\\d\\d?)??"

/* journalctl's short formats, and syslog files. Groups: date, seconds, host, program. */
#define JOURNAL                                                                                    \
    "(?:(?|(" MONTH " [ \\d]\\d " CLOCK ")|(" DATE "T" CLOCK ")(?:Z|[+-][\\d:]{4,5})|"             \
    "[A-Z][a-z]{2} (" DATE " " CLOCK ") \\S+)|(?|(\\d{10}\\.\\d{6})|\\[ *(\\d+\\.\\d{6})\\])) "    \
    "(?:([\\w.-]+) )?(?|([^\\s[]+)\\[\\d+\\]|(kernel)):(?: |$)"

/* The name from compose or kubectl --prefix, then the time from -t or the kubelet. Groups: source,
 * date. A stamp in milliseconds or microseconds before a level is the service's own. */
#define CONTAINER                                                                                  \
    "(?|([\\w.-]++) ++\\|(?: |$)|\\[pod/([^\\]]+)\\](?: |$))?"                                     \
    "(?:(?!\\S{19}\\.(?:\\d{3}){1,2}Z +[A-Z]{4,5} \\D)(" DATE "T" CLOCK                            \
    ")(?:Z|[+-]\\d\\d:\\d\\d)(?: |$)"                                                              \
    "(?:std(?:out|err) [FP](?: |$))?)?"

enum {
    JOURNAL_DATE = 1,
    JOURNAL_SECONDS,
    JOURNAL_HOST,
    JOURNAL_PROGRAM,
    CONTAINER_SOURCE,
    CONTAINER_DATE
};

struct envelopes {
    struct pattern *pattern;
    int64_t last_ms;
    struct envelope last; /* Of a journal's line: a busy log repeats it many times a second. */
    char last_text[128];
};

struct envelopes *envelopes_new(void)
{
    struct error never;
    struct envelopes *envelopes = mem_alloc(1, sizeof *envelopes);
    envelopes->pattern = pattern_new("^(?:" JOURNAL "|" CONTAINER "(?<=.))", PATTERN_PLAIN, &never);
    envelopes->last_ms = UNKNOWN;
    return envelopes;
}

void envelopes_free(struct envelopes *envelopes)
{
    pattern_free(envelopes->pattern);
    free(envelopes);
}

static bool is(const char *text, struct span span, const char *word)
{
    return span.length == strlen(word) && memcmp(text + span.start, word, span.length) == 0;
}

static struct envelope match(struct envelopes *envelopes, const char *text, size_t length)
{
    const struct pattern *pattern = envelopes->pattern;
    struct envelope envelope = {.at_ms = UNKNOWN};
    struct span span;
    if (!pattern_find(pattern, text, length, 0) || !pattern_group(pattern, 0, &span))
        return envelope;
    envelope.length = span.length;
    if (pattern_group(pattern, JOURNAL_DATE, &span) ||
        pattern_group(pattern, CONTAINER_DATE, &span))
        envelope.at_ms = stamp_date(text + span.start, span.length, envelopes->last_ms);
    else if (pattern_group(pattern, JOURNAL_SECONDS, &span) && span.length < 20)
        envelope.at_ms = (int64_t)(strtod(text + span.start, NULL) * 1000);
    if (is_known(envelope.at_ms))
        envelopes->last_ms = envelope.at_ms;
    envelope.from_manager = pattern_group(pattern, JOURNAL_PROGRAM, &span) &&
                            (is(text, span, "systemd") || is(text, span, "init.scope"));
    envelope.is_container = pattern_group(pattern, CONTAINER_SOURCE, &envelope.source);
    if (!envelope.is_container)
        pattern_group(pattern, JOURNAL_HOST, &envelope.source);
    return envelope;
}

struct envelope envelopes_open(struct envelopes *envelopes, const char *text, size_t length)
{
    size_t known = envelopes->last.length;
    if (known && known <= length && memcmp(text, envelopes->last_text, known) == 0)
        return envelopes->last;
    struct envelope envelope = match(envelopes, text, length);
    bool is_journal = envelope.length > 2 && memcmp(text + envelope.length - 2, ": ", 2) == 0;
    envelopes->last.length = 0;
    if (is_journal && envelope.length <= sizeof envelopes->last_text) {
        envelopes->last = envelope;
        memcpy(envelopes->last_text, text, envelope.length);
    }
    return envelope;
}
