# shellcheck shell=sh disable=SC2154
# doctor's checks of containers; see host_check.sh.
examine_container() {
    for name; do
        said="there is neither docker nor podman"
        for engine in podman docker; do
            has $engine || continue
            said=$(briefly $engine container inspect --format '{{.Id}}' "$name") || continue
            say service ok "$name"
            continue 2
        done
        case $said in
        *ermission*) fix="as root there, run \`usermod -aG docker $login\`; or use --sudo" ;;
        *) fix="check its name with \`docker ps -a\`" ;;
        esac
        say service failed "$name: $said" "$fix"
    done
}
