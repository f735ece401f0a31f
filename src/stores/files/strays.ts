/** Whether Finder or Explorer leaves a file of this name in any folder that the user looks at. It takes a path too. */
export const isStrayFile = (name: string): boolean =>
  /(^|\/)(\.DS_Store|\._[^/]*|Thumbs\.db|desktop\.ini)$/i.test(name);
