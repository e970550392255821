#include "core/collect/gpu/amd_gpus.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/unknown.h"
#include "core/collect/shell/tokens.h"

enum { MIB = 1 << 20, APU_VRAM_MAX_MIB = 2048 };

struct card {
    struct gpu_sample gpu;
    int64_t shared_used_mib;
    int64_t shared_total_mib;
};

static void read_figure(struct card *card, const char *file, int64_t value)
{
    struct gpu_sample *gpu = &card->gpu;
    const struct {
        const char *file;
        int64_t *slot;
        int64_t divisor;
    } figures[] = {
        {"mem_info_vram_used", &gpu->memory_used_mib, MIB},
        {"mem_info_vram_total", &gpu->memory_total_mib, MIB},
        {"mem_info_gtt_used", &card->shared_used_mib, MIB},
        {"mem_info_gtt_total", &card->shared_total_mib, MIB},
        {"gpu_busy_percent", &gpu->utilization, 1},
        {"power1_average", &gpu->power_w, 1000000},
        {"power1_input", &gpu->power_w, 1000000},
        {"power1_cap", &gpu->power_limit_w, 1000000},
        {"temp1_input", &gpu->temperature_c, 1000},
        {"temp2_input", &gpu->temperature_c, 1000},
    };
    for (size_t i = 0; i < COUNT_OF(figures) && value >= 0; i++)
        if (text_equal(file, figures[i].file) && !is_known(*figures[i].slot))
            *figures[i].slot = value / figures[i].divisor;
}

static int by_bus(const void *a, const void *b)
{
    return strcmp(((const struct card *)a)->gpu.bus_id, ((const struct card *)b)->gpu.bus_id);
}

/* An APU has a token amount of its own, and works in host RAM. */
static struct gpu_sample finish(struct card card, int index)
{
    struct gpu_sample *gpu = &card.gpu;
    gpu->index = index;
    if (gpu->memory_total_mib <= APU_VRAM_MAX_MIB && gpu->memory_total_mib > 0 &&
        is_known(gpu->memory_used_mib) && is_known(card.shared_used_mib) &&
        is_known(card.shared_total_mib)) {
        gpu->memory_used_mib += card.shared_used_mib;
        gpu->memory_total_mib += card.shared_total_mib;
    }
    if (!*gpu->uuid)
        text_copy(gpu->uuid, sizeof gpu->uuid, gpu->bus_id);
    if (!*gpu->name)
        text_copy(gpu->name, sizeof gpu->name, "AMD GPU");
    return card.gpu;
}

void amd_gpus_parse(char *text, struct gpu_report *report)
{
    struct card *cards = NULL;
    size_t count = 0;
    for (char *line; (line = tokens_line(&text));) {
        const char *file = strrchr(tokens_until(&line, ':'), '/');
        file = file ? file + 1 : "";
        if (text_equal(file, "uevent") && tokens_skip(&line, "PCI_SLOT_NAME=")) {
            if (count == GPUS_MAX)
                break;
            struct card *card = ARRAY_PUSH(cards, count);
            *card = (struct card){gpu_sample_unknown(0), UNKNOWN, UNKNOWN};
            tokens_copy_clean(card->gpu.bus_id, sizeof card->gpu.bus_id, line);
        } else if (count == 0) {
            continue;
        } else if (text_equal(file, "product_name")) {
            tokens_copy_clean(cards[count - 1].gpu.name, sizeof cards->gpu.name, line);
        } else if (text_equal(file, "unique_id")) {
            tokens_copy_clean(cards[count - 1].gpu.uuid, sizeof cards->gpu.uuid, line);
        } else {
            read_figure(&cards[count - 1], file, tokens_number(line));
        }
    }
    if (count)
        qsort(cards, count, sizeof *cards, by_bus);
    report->count = count;
    report->driver[0] = report->error[0] = '\0';
    for (size_t i = 0; i < count; i++)
        report->items[i] = finish(cards[i], (int)i);
    free(cards);
}
