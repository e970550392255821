#include "core/sources/demo/sim_text.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "core/base/mem.h"
#include "core/base/random.h"
#include "core/sources/demo/sim_story.h"

struct scene {
    const struct sim_node *node;
    const struct deployment_plan *plan;
    const struct sim_run *run;
    const struct utterance *utterance;
    int gpu;
    struct tm clock;
};

/* A name in a text. Each fill_* function gives false for a name that is not its own. */
struct name {
    const char *text;
    size_t length;
};

static bool is(struct name name, const char *word)
{
    return name.text[0] == word[0] && strncmp(name.text, word, name.length) == 0 &&
           word[name.length] == '\0';
}

struct figure sim_text_address(size_t host)
{
    struct figure address;
    snprintf(address.text, sizeof address.text, "10.0.%zu.%zu", host / 200, host % 200 + 11);
    return address;
}

double sim_text_load(const struct sim_node *node, int64_t at_ms)
{
    size_t head = node->deployment->nodes[0].host;
    uint64_t seed = (uint64_t)at_ms * 31 + head;
    double beats = (double)at_ms / node->deployment->plan.playbook->statistics_period_ms;
    return 0.62 + 0.22 * sin(beats / 3.1 + (double)head) + 0.08 * sin(beats / 1.3) +
           (double)random_between(&seed, -50, 50) / 1000;
}

static bool fill_clock(const struct scene *scene, struct name name, struct strbuf *out)
{
    const struct tm *clock = &scene->clock;
    if (is(name, "time"))
        strbuf_printf(out, "%02d:%02d:%02d", clock->tm_hour, clock->tm_min, clock->tm_sec);
    else if (is(name, "date"))
        strbuf_printf(out, "%d-%02d-%02d", clock->tm_year + 1900, clock->tm_mon + 1,
                      clock->tm_mday);
    else if (is(name, "day"))
        strbuf_printf(out, "%02d-%02d", clock->tm_mon + 1, clock->tm_mday);
    else if (is(name, "took"))
        strbuf_printf(out, "%.2f", (double)scene->utterance->took_ms / 1000 + scene->gpu * 0.03);
    else
        return false;
    return true;
}

static bool fill_number(const struct scene *scene, struct name name, struct strbuf *out)
{
    const struct sim_node *node = scene->node;
    const struct sim_model *model = scene->plan->model;
    const struct {
        const char *name;
        int value;
    } numbers[] = {
        {"rank", sim_global_rank(node, scene->gpu)},
        {"gpu", scene->gpu},
        {"pid", scene->run->pid},
        {"core_pid", scene->run->pid + 142},
        {"rank_pid", sim_rank_pid(scene->run, scene->gpu)},
        {"port", scene->plan->playbook->port},
        {"tp", sim_node_count(node->deployment) * sim_gpu_count(node)},
        {"nnodes", sim_node_count(node->deployment)},
        {"node_rank", node->rank},
        {"context", node->oddity.context ? node->oddity.context : model->context},
        {"page_size", scene->plan->page_size ? scene->plan->page_size : 1},
        {"request", (int)(llabs(scene->utterance->at_ms) % 1000000)},
        {"kv_tokens", model->kv_tokens},
        {"batch", 8 * (scene->utterance->total - scene->utterance->done) + 1},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (is(name, numbers[i].name)) {
            strbuf_printf(out, "%d", numbers[i].value);
            return true;
        }
    return false;
}

static bool fill_bar(const struct scene *scene, struct name name, struct strbuf *out)
{
    const struct utterance *bar = scene->utterance;
    if (!bar->total)
        return false;
    if (is(name, "percent")) {
        strbuf_printf(out, "%3d", 100 * bar->done / bar->total);
    } else if (is(name, "blocks")) {
        for (int i = 1; i <= 10; i++)
            strbuf_puts(out, i * bar->total <= 10 * bar->done ? "█" : " ");
    } else if (is(name, "count") && !bar->done) {
        strbuf_printf(out, "0/%d [00:00<?, ?it/s]", bar->total);
    } else if (is(name, "count")) {
        double each = (double)bar->took_ms / 1000 / bar->done;
        int took = (int)(bar->took_ms / 1000);
        int left = (int)(each * (bar->total - bar->done));
        strbuf_printf(out, "%d/%d [%02d:%02d<%02d:%02d, %5.2f%s]", bar->done, bar->total, took / 60,
                      took % 60, left / 60, left % 60, each < 1 ? 1 / each : each,
                      each < 1 ? "it/s" : "s/it");
    } else {
        return false;
    }
    return true;
}

static bool fill_statistics(const struct scene *scene, struct name name, struct strbuf *out)
{
    int64_t at_ms = scene->utterance->at_ms;
    int64_t hung_for_ms = is_known(scene->run->hung_ms) ? at_ms - scene->run->hung_ms : 0;
    bool hung = hung_for_ms > 0;
    double load = sim_text_load(scene->node, hung ? scene->run->hung_ms : at_ms);
    double rate = hung ? 0 : load * scene->plan->model->tokens_per_s;
    double queued = hung ? (double)hung_for_ms / 2000 : fmax(0, (load - 0.8) * 100);
    if (is(name, "running"))
        strbuf_printf(out, "%.0f", load * scene->plan->model->tokens_per_s / 22);
    else if (is(name, "queued"))
        strbuf_printf(out, "%.0f", queued);
    else if (is(name, "rate"))
        strbuf_printf(out, "%.1f", rate);
    else if (is(name, "prompt_rate"))
        strbuf_printf(out, "%.1f", rate * 3.7);
    else if (is(name, "tokens"))
        strbuf_printf(out, "%.0f", load * 0.45 * scene->plan->model->kv_tokens);
    else if (is(name, "usage"))
        strbuf_printf(out, "%.2f", load * 0.45);
    else if (is(name, "usage_percent"))
        strbuf_printf(out, "%.1f", load * 45);
    else
        return false;
    return true;
}

static bool fill_memory(const struct scene *scene, struct name name, struct strbuf *out)
{
    const struct deployment_plan *plan = scene->plan;
    int weights = story_vram_target(plan, VRAM_WEIGHTS);
    int mib = 0;
    if (is(name, "free"))
        mib = plan->hardware->vram_mib - scene->utterance->vram_mib;
    else if (is(name, "capacity"))
        mib = plan->hardware->vram_mib;
    else if (is(name, "weights"))
        mib = weights - story_vram_target(plan, VRAM_CONTEXT);
    else if (is(name, "cache"))
        mib = story_vram_target(plan, VRAM_CACHE) - weights;
    else
        return false;
    strbuf_printf(out, "%.2f", mib / 1024.0);
    return true;
}

static bool fill_word(const struct scene *scene, struct name name, struct strbuf *out)
{
    const struct sim_model *model = scene->plan->model;
    if (is(name, "model"))
        strbuf_puts(out, model->path);
    else if (is(name, "service"))
        strbuf_puts(out, scene->plan->service);
    else if (is(name, "role"))
        strbuf_puts(out, scene->plan->role ? role_names[scene->plan->role] : "null");
    else if (is(name, "routing"))
        strbuf_puts(out, scene->plan->routing);
    else if (is(name, "architecture"))
        strbuf_puts(out, model->architecture);
    else if (is(name, "kv_dtype"))
        strbuf_puts(out, model->fp8_kv ? "float8_e4m3fn" : "bfloat16");
    else if (is(name, "kv_tokens_grouped"))
        strbuf_puts(out, format_count(model->kv_tokens).text);
    else if (is(name, "bus"))
        strbuf_printf(out, "%02x", sim_bus(scene->gpu));
    else
        return false;
    return true;
}

static bool fill_peers(const struct scene *scene, struct name name, struct strbuf *out)
{
    const struct sim_node *node = scene->node;
    size_t head = node->deployment->nodes[0].host;
    struct figure address = sim_text_address(head);
    int nodes = sim_node_count(node->deployment);
    if (is(name, "lost_peer"))
        strbuf_puts(out, sim_text_address(head + (size_t)scene->run->lost_peer).text);
    else if (is(name, "rendezvous"))
        strbuf_printf(out, "%s:%d", nodes > 1 ? address.text : "127.0.0.1", SIM_RENDEZVOUS_PORT);
    else if (nodes == 1)
        strbuf_puts(out, is(name, "rendezvous_repr") ? "None" : "");
    else if (is(name, "rendezvous_repr"))
        strbuf_printf(out, "'%s:%d'", address.text, SIM_RENDEZVOUS_PORT);
    else if (is(name, "sglang_nodes"))
        strbuf_printf(out, " --nnodes %d --node-rank %d --dist-init-addr %s:%d", nodes, node->rank,
                      address.text, SIM_RENDEZVOUS_PORT);
    else if (is(name, "vllm_nodes"))
        strbuf_printf(out, " --nnodes %d --node-rank %d --master-addr %s --master-port %d%s", nodes,
                      node->rank, address.text, SIM_RENDEZVOUS_PORT,
                      node->rank ? " --headless" : "");
    else
        return false;
    return true;
}

static void expand(const struct scene *scene, struct strbuf *out)
{
    static bool (*const fillers[])(const struct scene *, struct name, struct strbuf *) = {
        fill_clock, fill_bar, fill_number, fill_memory, fill_word, fill_statistics, fill_peers};
    const char *text = scene->utterance->text;
    for (const char *mark; (mark = strchr(text, '$'));) {
        struct name name = {mark + 2, strcspn(mark + 2, "}")};
        strbuf_add(out, text, (size_t)(mark - text));
        size_t filler = 0;
        while (filler < COUNT_OF(fillers) && !fillers[filler](scene, name, out))
            filler++;
        text = name.text + name.length + 1;
    }
    strbuf_puts(out, text);
}

void sim_text_expand(const struct simulation *simulation, const struct sim_node *node,
                     const struct sim_run *run, const struct utterance *utterance,
                     struct strbuf *out)
{
    struct scene scene = {
        .node = node, .plan = &node->deployment->plan, .run = run, .utterance = utterance};
    time_t seconds = (simulation->wall_ms + utterance->at_ms) / 1000 + node->oddity.skew_s +
                     node->oddity.zone_hours * 3600;
    gmtime_r(&seconds, &scene.clock);
    int count = sim_gpu_count(node);
    for (int i = 0; i < count; i++) {
        /* Ranks never print in order. A prime above their number reaches each once. */
        scene.gpu = (int)((i * 11 + llabs(utterance->at_ms / SIM_TICK_MS)) % count);
        if (utterance->gpus >> scene.gpu & 1)
            expand(&scene, out);
    }
}
