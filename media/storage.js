const vscode = acquireVsCodeApi();
const shown = new Map();

document.addEventListener('click', ({ target }) => {
  const button = target.closest('button');
  if (button && button.ariaDisabled !== 'true') vscode.postMessage({ ...button.dataset });
});

document.addEventListener('input', ({ target: slider }) => {
  const { value, text } = JSON.parse(slider.dataset.stops)[slider.value];
  slider.ariaValueText = slider.nextElementSibling.textContent = text;
  shown.delete('limits');
  vscode.postMessage({ limits: { [slider.id]: value } });
});

// All stored text in these regions is escaped. One that is unchanged is left alone, or a screen reader would repeat it.
window.addEventListener('message', ({ data: { html, hasDetails, scrollTo } }) => {
  const focused = document.activeElement?.id;
  for (const [id, content] of Object.entries(html)) {
    if (shown.get(id) !== content) document.getElementById(id).innerHTML = content;
    shown.set(id, content);
  }
  document.getElementById('details').hidden = !hasDetails;
  if (scrollTo) document.getElementById(scrollTo).closest('section').scrollIntoView();
  if (focused && document.hasFocus()) document.getElementById(focused)?.focus();
});

vscode.postMessage({});
