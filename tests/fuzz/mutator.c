/* Most random changes break a format before its figures are used. So half of the changes keep the
 * format: they put an extreme figure in a number's place, or wide text in a word's. */
#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/random.h"
#include "core/base/strbuf.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

static void add_figure(struct strbuf *out, uint64_t *random)
{
    static const int edges[] = {0, 1, 6, 8, 16, 31, 32, 40, 42, 48, 53, 59, 63};
    uint64_t power = UINT64_C(1) << edges[random_next(random) % COUNT_OF(edges)];
    strbuf_printf(out, "%s%llu", random_next(random) % 4 ? "" : "-",
                  (unsigned long long)(power - random_next(random) % 2));
}

static void add_wide_text(struct strbuf *out, uint64_t *random)
{
    static const char *const letters[] = {"\xc3\xa9", "\xe6\xbc\xa2", "\xcc\x81", "\xc2\x9b"};
    const char *letter = letters[random_next(random) % COUNT_OF(letters)];
    for (int64_t count = random_between(random, 1, 300); count > 0; count--)
        strbuf_puts(out, letter);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    uint64_t random = seed;
    if (size == 0 || random_next(&random) % 2)
        return LLVMFuzzerMutate(data, size, max_size);
    bool is_figure = random_next(&random) % 4 != 0;
    size_t start = random_next(&random) % size;
    while (is_figure && start < size && !isdigit(data[start]))
        start++;
    while (is_figure && start > 0 && isdigit(data[start - 1]))
        start--;
    size_t end = start;
    while (end < size && isdigit(data[end]))
        end++;

    struct strbuf changed = {0};
    strbuf_add(&changed, (const char *)data, start);
    (is_figure ? add_figure : add_wide_text)(&changed, &random);
    strbuf_add(&changed, (const char *)data + end, size - end);
    size = changed.length < max_size ? changed.length : max_size;
    memcpy(data, changed.data, size);
    strbuf_free(&changed);
    return size;
}
