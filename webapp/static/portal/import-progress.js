// Import job page: polls for progress, and reloads when the job is no longer queued or running.

const POLL_INTERVAL_MS = 700;

function renderProgress(latestPanel) {
  const panel = document.querySelector("#progress");
  panel.querySelector("b").textContent = latestPanel.querySelector("b").textContent;
  const progressBar = panel.querySelector("progress");
  const latestProgressBar = latestPanel.querySelector("progress");
  if (!progressBar.isEqualNode(latestProgressBar)) progressBar.replaceWith(latestProgressBar);
}

async function pollProgress() {
  const response = await fetch(location.href).catch(() => null); // The server may be restarting.
  if (response && response.status < 500) {
    const latestPage = new DOMParser().parseFromString(await response.text(), "text/html");
    const latestPanel = latestPage.querySelector("#progress");
    if (!latestPanel) {
      location.reload();
      return;
    }
    renderProgress(latestPanel);
  }
  setTimeout(pollProgress, POLL_INTERVAL_MS);
}

setTimeout(pollProgress, POLL_INTERVAL_MS);
