#include "core/kinds/nodes/member.h"

#include <stdlib.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/kinds/nodes/agent.h"
#include "core/kinds/nodes/node_samples.h"
#include "core/kinds/services.h"

static void pass_on(void *context, const struct event *event)
{
    node_send(((struct member *)context)->node, *event);
}

struct member *member_new(struct node *node, const struct service_spec *spec,
                          const struct member_ops *ops, void *owner, struct member *former)
{
    struct member *member = *ARRAY_PUSH(node->members, node->member_count) =
        mem_alloc(1, sizeof *member);
    size_t index = node->login ? services_reserve(node->login) : node->next_service++;
    *member = (struct member){node, service_blank(&node->host, index, spec), ops, owner, "", NULL};
    member->service.diverted = (struct event_sink){pass_on, member};
    member->agent = agent_new(member);
    node_send(node, (struct event){.kind = EVENT_SERVICE,
                                   .id.service = index,
                                   .service = &member->service.spec});
    if (former)
        node_send(node, (struct event){.kind = EVENT_SUCCESSION,
                                       .id.service = index,
                                       .succession = {(int)former->node->host.index,
                                                      (int)former->service.index}});
    member_remove(former);
    return member;
}

void member_remove(struct member *member)
{
    if (!member)
        return;
    struct node *node = member->node;
    node_send(node,
              (struct event){.kind = EVENT_SERVICE_REMOVED, .id.service = member->service.index});
    ARRAY_REMOVE(node->members, node->member_count, member);
    agent_free(member->agent);
    service_clear(&member->service);
    free(member);
    if (node->member_count)
        node_samples_send_all(node);
    node_release(node);
}

struct member *node_member(const struct node *node, size_t service_id)
{
    for (size_t i = 0; node && i < node->member_count; i++)
        if (node->members[i]->service.index == service_id)
            return node->members[i];
    return NULL;
}

void member_report(struct member *member, const struct unit_state *state)
{
    member->node->host.mux.now_ms = placement_now(member->node->site->placement);
    service_report(&member->service, state);
    agent_follow(member->agent);
}

void member_set_address(struct member *member, const char *address)
{
    if (!address || !text_is_clean(address) || text_equal(member->address, address))
        return;
    text_copy(member->address, sizeof member->address, address);
    node_samples_send(member->node, EVENT_HOST_INFO);
}

void member_lose_sight(struct member *member)
{
    member->service.is_state_sent = member->service.is_access_sent = false;
}

struct refusal {
    const char *why;
    log_page_fn *done;
    void *context;
};

static void give_refusal(void *state)
{
    const struct refusal *refusal = state;
    refusal->done(refusal->context, &(struct log_page){.error = refusal->why});
}

struct cancellation member_refuse_page(struct member *member, const char *why, log_page_fn *done,
                                       void *context)
{
    struct refusal refusal = {why, done, context};
    return request_answer_later(member->node->site->placement->options.loop, give_refusal,
                                mem_copy(&refusal, 1, sizeof refusal));
}
