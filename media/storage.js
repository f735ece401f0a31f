const vscode = acquireVsCodeApi();
const shown = new Map();
let moves = 0;

document.addEventListener('click', ({ target }) => {
  const button = target.closest('button');
  if (button && button.ariaDisabled !== 'true') vscode.postMessage({ ...button.dataset });
});

document.addEventListener('input', ({ target: slider }) => {
  const { value, text } = JSON.parse(slider.dataset.stops)[slider.value];
  slider.ariaValueText = slider.nextElementSibling.textContent = text;
  shown.delete('limits');
  vscode.postMessage({ limits: { [slider.id]: value }, moves: ++moves });
});

// A control that is replaced between press and release loses the click, so drawing waits until the click is over.
let clickIsOver;
document.addEventListener('pointerdown', ({ target, button }) => {
  if (button !== 0 || !target.closest('button, summary')) return;
  clickIsOver = new Promise((resolve) => {
    for (const end of ['pointerup', 'pointercancel', 'blur'])
      window.addEventListener(end, () => setTimeout(resolve), { once: true });
  });
});

// All stored text in these regions is escaped. One that is unchanged is left alone, or a screen reader would repeat it.
window.addEventListener('message', async ({ data: { html, hasDetails, scrollTo, movesHeard } }) => {
  await clickIsOver;
  // Sliders that were drawn before the extension heard of the last move would undo it.
  if (movesHeard < moves) delete html.limits;
  for (const [id, content] of Object.entries(html)) {
    if (shown.get(id) !== content) redraw(document.getElementById(id), content);
    shown.set(id, content);
  }
  if (hasDetails !== undefined) document.getElementById('details').hidden = !hasDetails;
  if (scrollTo) document.getElementById(scrollTo).closest('section').scrollIntoView();
});

// Open entries stay open. The focus stays on its control, or goes to the one that took its place.
function redraw(region, content) {
  const controls = () => [...region.querySelectorAll('button, input, summary')];
  const focused = document.activeElement;
  const position = controls().indexOf(focused);
  const opened = [...region.querySelectorAll('details[open] > summary')].map(({ id }) => id);
  region.innerHTML = content;
  for (const id of opened) document.getElementById(id)?.parentElement.setAttribute('open', '');
  if (position < 0) return;
  const next = document.getElementById(focused.id) ?? controls()[position] ?? controls().at(-1);
  if (document.hasFocus()) next?.focus({ preventScroll: true });
  else window.addEventListener('focus', () => next?.focus({ preventScroll: true }), { once: true });
}

vscode.postMessage({ moves });
