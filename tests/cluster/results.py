"""Reads what `ci prove --on --json` prints."""


def jobs(result):
    """Each job, by its target and the node that it was given or has waited for."""
    return {
        (target["name"], job["node"] or ",".join(job["nodes"])): job
        for target in result["targets"]
        for job in target["jobs"]
    }


def statuses(result):
    return {place: job["status"] for place, job in jobs(result).items()}


def only_job(result):
    (job,) = jobs(result).values()
    return job
