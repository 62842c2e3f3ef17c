#!/bin/sh
# toolkit-choice.sh RUN: which toolkit ./run builds with, on machines made of mocks. The mock demo
# prints the version of the nvcc that Meson was given.
set -eu

script=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir mocks common
for tool in cat chmod cp dirname grep head ln mkdir mv rm sed sort touch; do
    ln -s "$(command -v $tool)" common
done

# mock PATH: the body comes from standard input.
mock() { { echo '#!/bin/sh' && cat; } >"$1" && chmod +x "$1"; }

for tool in cc g++ ninja; do
    mock common/$tool </dev/null
done
mock common/meson <<'END'
[ "$1" = setup ] || { echo 1.0.0 && exit; }
mkdir -p "$2/examples"
printf '#!/bin/sh\necho "built with %s."\n' "$(nvcc --version)" >"$2/examples/demo"
chmod +x "$2/examples/demo"
END
mock common/make-nvcc <<'END'
mkdir -p "$1"
printf '#!/bin/sh\necho "%s release %s"\n' "$2" "$3" >"$1/nvcc"
chmod +x "$1/nvcc"
END
mock mocks/nvidia-smi <<'END'
[ "$DRIVER" != broken ] || { echo 'Failed to initialize NVML' && exit 18; }
[ $# = 0 ] || { printf '%s\n' $GPUS && exit; }
echo "| NVIDIA-SMI 500.1    Driver Version: 500.1    CUDA Version: $DRIVER     |"
END
mock mocks/micromamba <<'END'
make-nvcc "$4/bin" conda "$(echo "$*" | sed 's/.*cuda-version=\([0-9.]*\).*/\1/')"
END
mock mocks/python3 <<'END'
[ "$2" != venv ] || { mkdir -p "$3/bin" && cp "$(dirname "$0")/../../mocks/pip" "$3/bin"; }
END
mock mocks/pip <<'END'
toolkit=$(dirname "$0")/../lib/python3.11/site-packages/nvidia/cu13
make-nvcc "$toolkit/bin" wheel "$(echo "$*" | sed 's/.*==\([0-9.]*\)\.\*.*/\1/')"
mkdir "$toolkit/lib" && touch "$toolkit/lib/libcudart.so.13"
END

# machine DRIVER GPUS NVCC INSTALLER [VARIABLE=VALUE]: runs the demo there. A - is something missing.
machine() {
    about=$*
    rm -rf machine
    mkdir -p machine/bin
    cp "$script" machine/run
    [ "$1" = - ] || cp mocks/nvidia-smi machine/bin
    [ "$3" = - ] || common/make-nvcc machine/bin own "$3"
    [ "$4" = - ] || cp "mocks/$4" machine/bin
    env -i PATH="$scratch/machine/bin:$scratch/common" CUDA_PATH="$scratch/none" DRIVER="$1" \
        GPUS="$2" "${5-UNUSED=}" machine/run demo >log 2>&1 || echo "it failed" >>log
}

says() {
    for text; do
        grep -qF "$text" log || { echo "on '$about', expected '$text' in:" && cat log && exit 1; }
    done
}

machine - - 13.0 micromamba && says 'own release 13.0.'
machine broken - 13.0 micromamba && says 'own release 13.0.'
machine 13.0 9.0 13.0 micromamba && says 'own release 13.0.'
machine 13.0 7.5 13.2 micromamba && says 'own release 13.2.'
machine 13.0 9.0 12.9 micromamba && says 'own release 12.9.'
machine 13.0 9.0 12.4 micromamba && says 'conda release 13.0.'
machine 13.0 '10.0 12.0' - micromamba && says 'conda release 13.0.'

machine 12.9 9.0 13.0 micromamba && says 'conda release 12.9.' 'driver supports CUDA 12.9'
machine 12.4 8.0 - micromamba && says 'conda release 12.9.' 'driver 575'
machine 13.0 '9.0 7.0' 13.0 micromamba && says 'conda release 12.9.' 'compute capability 7.0'
machine 11.8 8.0 13.0 micromamba && says 'own release 13.0.' 'on the CPU'
common/make-nvcc other/bin other 12.9
machine 12.9 9.0 13.0 micromamba CUDA_PATH="$scratch/other" && says 'other release 12.9.'
machine 12.9 9.0 12.9 micromamba STF_CUDA_VERSION=13.1 && says 'conda release 13.1.' 'on the CPU'

machine 13.0 9.0 - python3 && says 'wheel release 13.0.'
[ -f machine/.toolkit/cuda-13.0/lib64/libcudart.so ]
machine 12.9 9.0 13.0 python3 && says 'own release 13.0.' 'wheels of CUDA 12 have no nvcc' 'on the CPU'
machine 12.9 9.0 - python3 && says 'wheel release 13.0.' 'on the CPU'
machine - - 13.0 python3 STF_CUDA_VERSION=12.9 && says 'have no nvcc' 'it failed'
machine - - - - && says 'please' 'it failed'
