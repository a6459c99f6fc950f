"""The code that fills a prefix. `conda_packages` and `post_install` also run inside image builds."""
