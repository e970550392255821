# shellcheck shell=sh disable=SC2154
# doctor's checks of a namespace, which run on this machine; see host_check.sh.
kube() {
    kubectl ${kubeconfig:+"--kubeconfig=$kubeconfig"} ${context:+"--context=$context"} \
        "--namespace=$namespace" --request-timeout=8s "$@" 2>&1
}

may() { # RESOURCE SUBRESOURCE VERB...
    resource=$1 subresource=$2
    shift 2
    for verb; do kube auth can-i -q "$verb" "$resource" "--subresource=$subresource" >/dev/null || return; done
}

examine_rights() {
    if may pods log get; then
        say logs ok "can be read"
    else
        say logs failed "this login may not read them" "ask for get on pods/log"
    fi
    if may events '' list watch; then
        say events ok "can be watched"
    else
        say events failed "this login may not watch them, so a probe's kill and a failed mount go unseen" \
            "ask for list and watch on events"
    fi
    if may pods exec get create; then
        say exec ok "allowed, so GPUs and signs of life are shown"
    else
        say exec note "not allowed, so there are no GPUs to show, and silence is weak evidence" \
            "ask for get and create on pods/exec"
    fi
    if may pods '' delete; then
        say restart ok "allowed"
    else
        say restart note "not allowed" "ask for delete on pods"
    fi
}

examine_k8s() {
    if ! has kubectl; then
        say kubectl unreachable "kubectl was not found" "install it, and put it on the PATH"
    elif ! said=$(kube get --raw /api); then
        case $said in
        *nauthorized* | *credentials*) fix="log in again, until \`kubectl get pods\` works" ;;
        *) fix="check --kubeconfig, --context and the network, until \`kubectl get pods\` works" ;;
        esac
        say cluster unreachable "$(printf '%s\n' "$said" | tail -n 1)" "$fix"
    elif ! said=$(kube get pods -o name ${selector:+"--selector=$selector"}); then
        say pods unreachable "$said" "check the namespace's name, or ask for get, list and watch on pods there"
    elif kube get namespace "$namespace" | grep -q NotFound; then
        say namespace unreachable "there is no namespace $namespace" "\`kubectl get namespaces\` lists them"
    elif ! may pods '' watch; then
        say pods unreachable "this login may list them, but not watch them" "ask for watch on pods"
    else
        say pods ok "$(printf '%s' "$said" | grep -c '^pod/') in $namespace"
        examine_rights
    fi
}
