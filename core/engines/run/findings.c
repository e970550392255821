/* The warnings that a log raises unasked. */
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/load/schema.h"
#include "core/engines/run/state.h"

static void publish(struct log_parser *parser)
{
    parser->summary.findings = parser->facts->findings;
    parser->summary.finding_count = parser->facts->finding_count;
}

static struct log_finding *find(const struct facts *facts, enum finding_id id)
{
    for (size_t i = 0; i < facts->finding_count; i++)
        if (facts->findings[i].id == id)
            return &facts->findings[i];
    return NULL;
}

static void finding_clear(struct log_finding *finding)
{
    free((char *)finding->text);
    free((char *)finding->evidence.text);
}

static bool is_ruled_out(const struct profile *profile, enum finding_id id)
{
    const cJSON *never = profile_item(profile, "never_finds");
    FOR_EACH_VALUE(name, never)
    {
        if (text_equal(name->valuestring, finding_names[id]))
            return true;
    }
    return false;
}

/* Whether the platform or the role makes it the normal state of things. */
static bool is_expected(const struct log_parser *parser, enum finding_id id)
{
    const cJSON *cases = profile_item(parser->profile, "expects");
    FOR_EACH_VALUE(item, cases)
    {
        const char *value = facts_lookup(parser, schema_item(item, "arg")->valuestring);
        if (!value || !text_equal(schema_item(item, "finding")->valuestring, finding_names[id]))
            continue;
        const char *unless = cJSON_GetStringValue(schema_item(item, "unless"));
        if (unless && condition_is_met(parser, unless))
            continue;
        const cJSON *texts = schema_item(item, "text");
        FOR_EACH_VALUE(text, texts)
        {
            if (strstr(value, text->valuestring))
                return true;
        }
    }
    return false;
}

void findings_raise(struct log_parser *parser, enum finding_id id, struct quote evidence)
{
    struct facts *facts = parser->facts;
    if (find(facts, id) || is_ruled_out(parser->profile, id) || is_expected(parser, id))
        return;
    struct strbuf text = {0};
    if (!template_look_up(parser, "advice", finding_names[id], &text))
        strbuf_puts(&text, finding_names[id]);
    evidence.text = mem_strdup(evidence.text);
    facts->findings =
        mem_resize(facts->findings, facts->finding_count + 1, sizeof *facts->findings);
    facts->findings[facts->finding_count++] =
        (struct log_finding){id, strbuf_take(&text), evidence};
    parser->summary.settings_revision++;
    publish(parser);
}

/* Raises the finding anew on a fact's evidence, or takes it back if there is none. */
static void decide(struct log_parser *parser, enum finding_id id, const struct setting *fact)
{
    struct facts *facts = parser->facts;
    struct log_finding *former = find(facts, id);
    if (former) {
        finding_clear(former);
        for (facts->finding_count--; former < facts->findings + facts->finding_count; former++)
            former[0] = former[1];
    }
    if (fact)
        findings_raise(parser, id, fact->evidence);
}

static bool is_quantized(const char *dtype)
{
    static const char *const starts[] = {"fp8", "fp4", "nvfp4", "mxfp", "int8", "int4", "q", "iq"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(dtype, starts[i]))
            return true;
    return false;
}

void findings_review(struct log_parser *parser)
{
    const struct summary *summary = &parser->summary;
    const struct setting *dtype = summary_fact(summary, "kv_cache_dtype");
    bool unasked = dtype && text_equal(dtype->requested, "auto") && is_quantized(dtype->value);
    decide(parser, FINDING_KV_QUANTIZED_UNASKED, unasked ? dtype : NULL);

    const struct setting *graphs = summary_fact(summary, "cuda_graph");
    decide(parser, FINDING_CUDA_GRAPH_OFF,
           graphs && text_equal(graphs->value, "false") ? graphs : NULL);

    int64_t tokens = summary_fact_int(summary, "kv_tokens");
    bool below = is_known(tokens) && tokens < summary_fact_int(summary, "context_length");
    decide(parser, FINDING_KV_BELOW_CONTEXT, below ? summary_fact(summary, "kv_tokens") : NULL);
    publish(parser);
}

void findings_clear(struct facts *facts)
{
    for (size_t i = 0; i < facts->finding_count; i++)
        finding_clear(&facts->findings[i]);
    free(facts->findings);
    facts->findings = NULL;
    facts->finding_count = 0;
}
