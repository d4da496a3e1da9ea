// Every page works without this script. It adds live progress, and shows that a slow form is busy.

const POLL_MILLISECONDS = 700;

async function followJob() {
  const job = document.querySelector("#job[data-follow]");
  if (!job) return;
  // While the server restarts there is no answer, and the job goes on: ask again.
  const answer = await fetch(job.dataset.follow).catch(() => null);
  if (answer?.ok) {
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    const latest = page.querySelector("#job[data-follow]");
    if (!latest) return location.replace(document.querySelector("nav [aria-current]").href);
    job.replaceWith(latest);
  }
  setTimeout(followJob, POLL_MILLISECONDS);
}

function showBusy({ target: form, submitter }) {
  if (!form.dataset.busy || !submitter) return;
  const label = submitter.textContent;
  submitter.textContent = form.dataset.busy;
  addEventListener("pagehide", () => (submitter.textContent = label), { once: true });
}

addEventListener("submit", showBusy);
followJob();
