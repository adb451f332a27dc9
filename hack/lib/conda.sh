# shellcheck shell=bash
# Takes programs from conda-forge, for recipes.

# conda_fetch SPEC... unpacks packages into $SCRATCH/conda. It fails when
# micromamba is missing or conda-forge lacks one of them.
conda_fetch() {
	have micromamba &&
		micromamba create --quiet --yes --no-deps --prefix "$SCRATCH/conda" \
			--override-channels --channel conda-forge "$@"
}
