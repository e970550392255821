/* One `kubectl proxy` on a private socket, so that kubectl keeps the credentials. It is started
 * again after a failure, and the API server is asked often enough to notice a cut within 10 s. */
#ifndef CW_KINDS_KUBERNETES_API_PROXY_H
#define CW_KINDS_KUBERNETES_API_PROXY_H
#include "core/base/names.h"
#include "core/kinds/kubernetes/http.h"
#include "core/kinds/nodes/placement.h"

struct api_proxy;

struct api_access {
    const char *kubeconfig; /* Either may be NULL. Borrowed. */
    const char *context;
};

/* `changed` is told of each LINK_UP and LINK_DOWN. At LINK_DOWN it must cancel all its calls. */
struct api_proxy *api_proxy_open(const struct placement *placement, struct api_access access,
                                 link_status_fn *changed, void *context);
void api_proxy_close(struct api_proxy *proxy);
void api_proxy_retry(struct api_proxy *proxy); /* At once, if it is down. */

struct http *api_proxy_http(const struct api_proxy *proxy);
/* Maps a time of the cluster's wall clock onto the local timeline. */
int64_t api_proxy_local_ms(const struct api_proxy *proxy, int64_t wall_ms);

/* Appends kubectl and its flags. */
void api_access_add_words(struct api_access access, struct names *words);

#endif
