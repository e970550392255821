# shellcheck shell=sh
# The checks behind `doctor`. They change nothing. Each kind adds examine_KIND, which is given the
# sources that are listed, or none on a host whose services are discovered.
export LC_ALL=C
XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-/run/user/$(id -u)}
export XDG_RUNTIME_DIR
login=$(id -un || id -u)

say() { # STEP ok|note|failed|unreachable TEXT [FIX]
    printf '%s\t%s\t%s\t%s\n' "$1" "$2" "$(printf '%s\n' "$3" | head -n 2 | tr '\t\n' '  ')" "${4-}"
}
has() { command -v "$1" >/dev/null; }
is_root() { [ "$(id -u)" = 0 ]; }
briefly() { if has timeout; then timeout -s KILL 10 "$@"; else "$@"; fi 2>&1; }

examine_shell() {
    printf 'clock\tnow\t%s\t\n' "$(date +%s.%N)"
    missing=
    for tool in awk cat date head id sleep tail tr; do has $tool || missing="$missing $tool"; done
    if [ "$missing" ]; then
        say shell failed "sh runs, but these are missing:$missing" "install coreutils and an awk, or busybox"
    else
        say shell ok "sh runs as $login"
    fi
}

say_gpus_broken() {
    say gpus failed "nvidia-smi says: $1" "after a driver update, reboot; else look for an Xid in \`journalctl -k\`"
}

examine_gpus() {
    if ! has nvidia-smi; then
        if grep -qs . /sys/class/drm/card*/device/mem_info_vram_total; then
            say gpus ok "AMD, read from sysfs"
        elif [ -e /dev/nvidiactl ]; then
            say gpus failed "the NVIDIA driver is loaded, but nvidia-smi is missing" \
                "install the driver's utilities, or put nvidia-smi on PATH"
        else
            say gpus note "there is no nvidia-smi, and no GPU to be seen" \
                "if the host has GPUs, install their driver, or pass them into its container"
        fi
    elif said=$(briefly nvidia-smi --query-gpu=name,driver_version --format=csv,noheader); then
        case $said in
        *'Unable to'* | *ERR* | *'requires reset'* | *'is lost'*) say_gpus_broken "$said" ;;
        *) say gpus ok "$(printf '%s\n' "$said" | awk -F', ' '/, / { n++; name = $1; driver = $2 }
            END { print "nvidia-smi sees " n + 0 " x " name ", driver " driver }')" ;;
        esac
    elif [ $? = 137 ]; then
        say gpus failed "nvidia-smi gave no answer within 10s" \
            "look for an Xid in \`journalctl -k\`; a hung GPU needs a reset or a reboot"
    else
        say_gpus_broken "$said"
    fi
}
