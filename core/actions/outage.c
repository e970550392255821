#include "core/actions/outage.h"

#include "core/base/mem.h"

bool replica_list_has(struct replica_list list, const struct replica *replica)
{
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i] == replica)
            return true;
    return false;
}

struct replica_list replica_list_of(const struct judgement *judgement, const struct service_id *ids,
                                    size_t count)
{
    struct replica_list list = {0};
    for (size_t i = 0; i < count; i++) {
        const struct service_status *status = judgement_service(judgement, ids[i]);
        if (status && status->replica && !replica_list_has(list, status->replica))
            *ARRAY_PUSH(list.items, list.count) = status->replica;
    }
    return list;
}

char *replica_role_title(const struct replica *replica)
{
    return mem_printf("%s of %s",
                      replica->role == ROLE_NONE ? "replica" : role_names[replica->role],
                      replica->deployment->name);
}

static void add_role(struct outage *outage, struct strbuf *text, const struct role_status *role,
                     struct replica_list going)
{
    size_t going_count = 0;
    for (size_t i = 0; i < role->replica_count; i++) {
        bool goes = replica_list_has(going, &role->replicas[i]);
        if (role->replicas[i].serves && !goes)
            return;
        going_count += goes;
    }
    char *title = replica_role_title(role->replicas);
    strbuf_printf(text, "%sThis leaves no %s serving.", text->length ? " " : "", title);
    free(title);
    outage->rolling_helps |= going_count > 1;
}

struct outage outage_without(const struct judgement *judgement, const struct service_id *ids,
                             size_t count)
{
    struct replica_list going = replica_list_of(judgement, ids, count);
    struct outage outage = {0};
    struct strbuf text = {0};
    for (size_t d = 0; d < judgement->deployment_count; d++) {
        const struct deployment *deployment = &judgement->deployments[d];
        for (size_t role = 0; deployment->replica_count > 1 && role < ROLE_COUNT; role++)
            if (deployment->roles[role].serving_count)
                add_role(&outage, &text, &deployment->roles[role], going);
    }
    free(going.items);
    outage.text = text.data;
    return outage;
}
