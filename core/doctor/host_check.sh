# shellcheck shell=sh
# The functions behind `doctor`. They change nothing, and print lines of "KIND<tab>STATE<tab>TEXT".
export LC_ALL=C
XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-/run/user/$(id -u)}
export XDG_RUNTIME_DIR

say() { printf '%s\t%s\t%s\n' "$1" "$2" "$(printf '%s\n' "${3-}" | head -n 2 | tr '\t\n' '  ')"; }
has() { command -v "$1" >/dev/null; }
is_root() { [ "$(id -u)" = 0 ]; }
briefly() { if has timeout; then timeout -s KILL 10 "$@"; else "$@"; fi 2>&1; }

examine_shell() {
    printf 'clock\tnow\t%s\n' "$(date +%s.%N)"
    missing=
    for tool in awk cat date head id sleep tail tr; do has $tool || missing="$missing $tool"; done
    if [ "$missing" ]; then say shell lacks "$missing"; else say shell ok "$(id -un || id -u)"; fi
}

examine_journal() { # 1 if a unit is listed
    if ! has journalctl || [ ! -d /run/systemd/system ]; then
        if [ "$1" = 1 ]; then say journal absent; else say journal unused; fi
    elif [ "$(briefly journalctl --system -q -n 1 -o export | grep -ac ^__CURSOR=)" != 0 ]; then
        say journal ok
    elif is_root; then
        say journal empty
    else
        say journal denied
    fi
}

examine_right_to_restart() {
    if is_root; then
        say restart root
    elif briefly pkcheck -a org.freedesktop.systemd1.manage-units -p $$ >/dev/null; then
        say restart polkit
    elif sudo -n -l /bin/sh >/dev/null 2>&1; then
        say restart sudo
    else
        say restart denied
    fi
}

examine_unit() { # NAME [--user]
    said=$(briefly systemctl ${2:+"$2"} show -p LoadState -- "$1")
    case $said in
    LoadState=loaded) say service ok "$1" ;;
    LoadState=*) say service no-unit "$1 is ${said#*=}" ;;
    *) say service "no-manager${2-}" "$1: $said" ;;
    esac
}

examine_user_unit() { examine_unit "$1" --user; }

examine_container() { # NAME
    said="there is neither docker nor podman"
    for engine in podman docker; do
        has $engine || continue
        if said=$(briefly $engine container inspect --format '{{.Id}}' "$1"); then
            say service ok "$1"
            return
        fi
    done
    case $said in
    *ermission*) say service container-denied "$1: $said" ;;
    *) say service no-container "$1: $said" ;;
    esac
}

examine_log() ( # PATH OR GLOB
    case $1 in [~]/*) set -- "$HOME/${1#??}" ;; esac
    IFS='' state=no-log
    for file in "$1" $1; do
        [ ! -e "$file" ] || [ "$state" = ok ] || state=log-denied
        [ ! -r "$file" ] || state=ok
    done
    say service "$state" "$1"
)

examine_gpus() {
    if ! has nvidia-smi; then
        if grep -qs . /sys/class/drm/card*/device/mem_info_vram_total; then
            say gpus amd
        elif [ -e /dev/nvidiactl ]; then
            say gpus no-tool
        else
            say gpus none
        fi
    elif said=$(briefly nvidia-smi --query-gpu=name,driver_version --format=csv,noheader); then
        case $said in
        *'Unable to'* | *ERR* | *'requires reset'* | *'is lost'*) say gpus broken "$said" ;;
        *) say gpus ok "$(printf '%s\n' "$said" | awk -F', ' '/, / { n++; name = $1; driver = $2 }
            END { print n + 0 " x " name ", driver " driver }')" ;;
        esac
    elif [ $? = 137 ]; then
        say gpus hangs
    else
        say gpus broken "$said"
    fi
}
