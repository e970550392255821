/* Says what a log parser had no room for. */
#include "core/base/mem.h"
#include "core/engines/run/summary.h"

void summary_describe_drops(const struct summary *summary, struct strbuf *out)
{
    static const char *const names[] = {"arguments", "facts", "ranks", "phases"};
    size_t count = (size_t)__builtin_popcount(summary->drops);
    strbuf_puts(out, "it has more ");
    for (size_t i = 0, listed = 0; i < COUNT_OF(names); i++) {
        if (!(summary->drops >> i & 1))
            continue;
        strbuf_list_separator(out, listed++, count);
        strbuf_puts(out, names[i]);
    }
    strbuf_puts(out, " than coldwatch keeps, so some are left out");
}
