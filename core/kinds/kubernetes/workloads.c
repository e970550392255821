#include "core/kinds/kubernetes/workloads.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/embedded.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/unknown.h"
#include "core/kinds/kubernetes/api_json.h"

enum { RANK_MAX = 100000 };

struct lookup {
    const cJSON *rows;
    const cJSON *pod;
    const char *owner_kind;
    char *owner; /* For a ReplicaSet, its Deployment. */
};

struct jsonfile *workloads_load(void)
{
    const char *text = embedded_text("workloads.json");
    struct jsonfile *file =
        jsonfile_parse("workloads.json", text, strlen(text), &(struct error){""});
    if (!file)
        abort(); /* It is compiled in. */
    return file;
}

static void find_owner(struct lookup *lookup)
{
    const cJSON *owners = api_find(lookup->pod, "metadata.ownerReferences");
    const char *hash = api_label(lookup->pod, "pod-template-hash");
    FOR_EACH_ITEM(owner, owners)
    {
        const char *name = api_text(owner, "name");
        if (!name || !cJSON_IsTrue(api_find(owner, "controller")))
            continue;
        bool is_hashed = hash && text_ends_with(name, hash) && strlen(name) > strlen(hash) + 1;
        lookup->owner_kind = api_text(owner, "kind");
        lookup->owner = mem_strndup(name, strlen(name) - (is_hashed ? strlen(hash) + 1 : 0));
        return;
    }
}

/* The first row that applies and has the key. */
static const cJSON *row_with(const struct lookup *lookup, const char *key)
{
    FOR_EACH_ITEM(row, lookup->rows)
    {
        const char *label = api_text(row, "if");
        if (api_find(row, key) && (label ? api_label(lookup->pod, label) != NULL
                                         : text_equal(api_text(row, "owner"), lookup->owner_kind)))
            return row;
    }
    return NULL;
}

static const char *value_of(const struct lookup *lookup, const char *label)
{
    if (text_equal(label, "$owner"))
        return lookup->owner;
    const char *value = label ? api_label(lookup->pod, label) : NULL;
    return value && *value ? value : NULL;
}

static const char *find_value(const struct lookup *lookup, const char *key)
{
    return value_of(lookup, api_text(row_with(lookup, key), key));
}

static int64_t find_number(const struct lookup *lookup, const char *key)
{
    const char *text = find_value(lookup, key);
    int64_t number = text ? text_to_int(text) : UNKNOWN;
    return number >= 0 && number < RANK_MAX ? number : UNKNOWN;
}

static void add_word(struct strbuf *name, const char *word)
{
    strbuf_puts(name, name->length ? "-" : "");
    text_clean(name, word, strlen(word));
}

/* Joins the values of the row's labels onto `first`. NULL if that leaves nothing. */
static char *join_values(const struct lookup *lookup, const char *first, const char *key,
                         const char *left_out)
{
    struct strbuf name = {0};
    const cJSON *labels = key ? api_find(row_with(lookup, key), key) : NULL;
    if (first)
        add_word(&name, first);
    FOR_EACH_ITEM(label, labels)
    {
        const char *value = value_of(lookup, label->valuestring);
        if (value && !text_equal(value, left_out))
            add_word(&name, value);
    }
    if (name.length)
        return strbuf_take(&name);
    strbuf_free(&name);
    return NULL;
}

static enum role find_role(const struct lookup *lookup)
{
    const cJSON *row = row_with(lookup, "role"), *labels = api_find(row, "role");
    FOR_EACH_ITEM(label, labels)
    {
        const char *word = value_of(lookup, label->valuestring);
        const char *meant = word ? api_text(api_find(row, "roles"), word) : NULL;
        if (role_named(meant ? meant : word))
            return role_named(meant ? meant : word);
    }
    return ROLE_NONE;
}

static char *find_refusal(const struct lookup *lookup)
{
    const cJSON *row = row_with(lookup, "recreated");
    if (cJSON_IsTrue(api_find(row, "recreated")))
        return NULL;
    if (row)
        return mem_printf("the pods of a %s are only watched; to restart it, %s",
                          api_text(row, "name"), api_text(row, "restart"));
    return mem_strdup(
        lookup->owner ? "its owner is not known to recreate a pod; restart it through that owner"
                      : "nothing would recreate it, as it has no owner; delete it yourself, and "
                        "apply it again");
}

struct membership membership_of(const struct jsonfile *workloads, const cJSON *pod)
{
    struct lookup lookup = {.rows = jsonfile_root(workloads), .pod = pod};
    find_owner(&lookup);
    const char *workload = find_value(&lookup, "workload");
    workload = workload ? workload : lookup.owner ? lookup.owner : api_text(pod, "metadata.name");
    struct membership membership = {
        .workload = join_values(&lookup, workload, NULL, NULL),
        .group = join_values(&lookup, NULL, "group", NULL),
        .deployment = join_values(&lookup, find_value(&lookup, "deployment"), NULL, NULL),
        .history_name = join_values(&lookup, workload, "member", "0"),
        .restart_refusal = find_refusal(&lookup),
        .role = find_role(&lookup),
        .rank = find_number(&lookup, "rank"),
        .size = find_number(&lookup, "size"),
        .serves = row_with(&lookup, "serves") != NULL,
    };
    free(lookup.owner);
    return membership;
}

void membership_clear(struct membership *membership)
{
    free(membership->workload);
    free(membership->group);
    free(membership->deployment);
    free(membership->history_name);
    free(membership->restart_refusal);
}
