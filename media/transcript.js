const vscode = acquireVsCodeApi();

document.addEventListener('click', ({ target }) => {
  const data = target.closest('button')?.dataset;
  if (data) vscode.postMessage({ ...data });
});

// A long log is shown before it has been counted. The totals and the pager follow.
window.addEventListener('message', ({ data }) => {
  document.querySelector('header').innerHTML = data.header;
  for (const pager of document.querySelectorAll('.pager')) pager.innerHTML = data.pager;
});

const found = document.getElementById(document.body.dataset.found);
if (found) {
  found.classList.add('found');
  const words = JSON.parse(document.body.dataset.words);
  const mentions = (element) => words.some((word) => element.textContent.toLowerCase().includes(word));
  const match = [...found.children].find(mentions);
  if (match instanceof HTMLDetailsElement) match.open = true;
  const isNearTop = !match || match.offsetTop - found.offsetTop < window.innerHeight / 2;
  (isNearTop ? found : match).scrollIntoView({ block: isNearTop ? 'start' : 'center' });
}
