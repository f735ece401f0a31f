/** Safe both between tags and inside a quoted attribute. */
export const escapeHtml = (text: string): string => text.replace(/[&"'<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);
