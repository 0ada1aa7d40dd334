"""Conversations as a model is trained on them: rendered, tokenized, with the loss marked."""

from workbench.chat.encoding import Chat, ChatIds, for_chat

__all__ = ["Chat", "ChatIds", "for_chat"]
